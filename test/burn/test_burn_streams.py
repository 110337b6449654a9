"""Whole streams: networks against their ONNX twins, inputs and outputs, and errors."""

import numpy as np
import onnxruntime
import pytest
from small_models import assert_same, floats, ints, model
from streams import Stream

import rlx
from round_trip import through_all_forms


def weights_of(stream, **shapes):
    rng = np.random.default_rng(5)
    arrays = {name: floats(rng.normal(size=shape) / 3) for name, shape in shapes.items()}
    return arrays, *(stream.init(array, is_weight=name != "x") for name, array in arrays.items())


def assert_twins(stream, folder, body, arrays, **ports):
    x = arrays.pop("x")
    twin = model(f"float{list(x.shape)} x", body, **arrays).SerializeToString()
    graph = through_all_forms(rlx.Graph.load(stream.save(folder, **ports)))
    (actual,) = rlx.InferenceSession(graph).run(None, {"0": x})
    for runtime in (rlx, onnxruntime):
        assert_same(actual, runtime.InferenceSession(twin).run(None, {"x": x})[0])


def test_cnn(tmp_path):
    s = Stream()
    arrays, x, w, b, v, c = weights_of(s, x=(2, 3, 8, 8), w=(16, 3, 3, 3), b=16, v=(16, 5), c=5)
    slides = {"stride": [1, 1], "padding": [1, 1], "dilation": [1, 1], "groups": 1}
    y = s.op("Module.Conv2d", (2, 16, 8, 8), x=x, weight=w, bias=b, options=slides)
    low = s.op("NumericFloat.LowerEqualElem", s.tensor(y.shape, bool), lhs=y, rhs={"Float": 0.0})
    y = s.op("BaseFloat.MaskFill", y.shape, tensor=y, mask=low, value={"Float": 0.0})
    pool = {"kernel_size": [2, 2], "stride": [2, 2], "padding": [0, 0], "dilation": [1, 1]}
    y = s.op("Module.MaxPool2d", (2, 16, 4, 4), x=y, ceil_mode=False, **pool)
    y = s.op("Module.AdaptiveAvgPool2d", (2, 16, 1, 1), x=y, output_size=[1, 1])
    s.op("Module.Linear", (2, 5), x=s.op("BaseFloat.Reshape", (2, 16), input=y), weight=v, bias=c)
    body = """a = Conv<pads = [1, 1, 1, 1]>(x, w, b) r = Relu(a)
        p = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(r)
        g = GlobalAveragePool(p) f = Flatten(g) y = Gemm(f, v, c)"""
    assert_twins(s, tmp_path, body, arrays)


def test_graph_with_norms_and_activations(tmp_path):
    s = Stream()
    arrays, x, w, b, g, c = weights_of(s, x=(2, 5, 8), w=(8, 16), b=16, g=16, c=16)
    s.operations.clear()
    y = s.op("Module.Linear", (2, 5, 16), x=x, weight=w, bias=b)
    y = s.op("Activation.Relu", y.shape, input=y)
    y = s.op("Module.LayerNorm", y.shape, input=y, gamma=g, beta=c, epsilon={"Float": 1e-5})
    y = s.op("Activation.Softmax", y.shape, input=y, axis=2)
    body = """m = MatMul(x, w) a = Add(m, b) r = Relu(a)
        n = LayerNormalization(r, g, c) y = Softmax(n)"""
    ports = {"inputs": [{"value": i} for i in range(5)], "outputs": [{"value": y.id}]}
    assert_twins(s, tmp_path, body, arrays, **ports)


def test_attention_block(tmp_path):
    s = Stream()
    shapes = dict.fromkeys(["wq", "wk", "wv", "wo"], (32, 32))
    arrays, x, *projections, wo = weights_of(s, x=(2, 5, 32), **shapes)
    heads = {}
    for name, weight in zip(["query", "key", "value"], projections, strict=True):
        y = s.op("Module.Linear", x.shape, x=x, weight=weight, bias=None)
        y = s.op("BaseFloat.Reshape", (2, 5, 2, 16), input=y)
        heads[name] = s.op("BaseFloat.SwapDims", (2, 2, 5, 16), input=y, dim1=1, dim2=2)
    options = {"scale": None, "softcap": None, "is_causal": False}
    y = s.op("Module.Attention", (2, 2, 5, 16), mask=None, attn_bias=None, options=options, **heads)
    y = s.op("BaseFloat.SwapDims", (2, 5, 2, 16), input=y, dim1=1, dim2=2)
    y = s.op("Module.Linear", x.shape, x=s.op("BaseFloat.Reshape", x.shape, input=y), weight=wo)
    s.op("NumericFloat.Add", x.shape, lhs=x, rhs=y)
    body = "".join(
        f"{n}1 = MatMul(x, w{n}) {n}2 = Reshape({n}1, split) {n} = Transpose<perm = {axes}>({n}2) "
        for n, axes in {"q": [0, 2, 1, 3], "k": [0, 2, 3, 1], "v": [0, 2, 1, 3]}.items()
    )
    body += """a = MatMul(q, k) b = Mul(a, scale) p = Softmax(b) c = MatMul(p, v)
        d = Transpose<perm = [0, 2, 1, 3]>(c) e = Reshape(d, merged)
        o = MatMul(e, wo) y = Add(x, o)"""
    arrays |= {"split": ints([2, 5, 2, 16]), "merged": ints(x.shape), "scale": floats(0.25)}
    assert_twins(s, tmp_path, body, arrays)


def names(ports):
    return [port.name for port in ports]


def test_inputs_and_outputs(tmp_path):
    s = Stream()
    x, w = s.init(floats([1, 2])), s.init(floats([3, 4]), is_weight=True)
    total = s.op("NumericFloat.Add", [2], lhs=x, rhs=w)
    s.operations.append({"Drop": s.op("Float.Exp", [2], input=total)})
    s.op("Float.Log", [2], input=total)
    graph = rlx.Graph.load(s.save(tmp_path))
    assert (names(graph.inputs), names(graph.outputs)) == (["0"], ["4"])
    assert names(rlx.Graph.load(s.save(tmp_path), outputs=[3, 2]).outputs) == ["3", "2"]
    assert names(rlx.Graph.load(s.save(tmp_path).read_bytes()).inputs) == ["0", "1"]
    with pytest.raises(rlx.InvalidError, match="no operation makes the output 9"):
        rlx.Graph.load(s.save(tmp_path), outputs=[9])

    del s.operations[0]
    path = s.save(tmp_path, inputs=[{"value": 0}], outputs=[{"value": 2}])
    assert rlx.InferenceSession(path).run(None, s.feed)[0].tolist() == [4, 6]


@pytest.mark.parametrize(
    ("old", "new", "error", "message"),
    [
        ("1.5", "null", rlx.InvalidError, r"operation 1 \(NumericInt.MulScalar\).*is ambiguous"),
        ("1.5", "1e30", rlx.InvalidError, r"operation 1 .*i64"),
        ("MulScalar", "Fft", rlx.UnsupportedError, r"NumericInt.Fft\): the op is unsupported"),
        ('{"Init": {', '{"Custom": {"id": "c", ', rlx.UnsupportedError, '"c" is unsupported'),
        ('"Init": {"out"', '"Init": {"put"', rlx.InvalidError, '/0/Init: "out" is missing'),
        ('{"value": 0}', '{"value": 7}', rlx.InvalidError, "no earlier operation makes tensor 0"),
        ('{"value": 1}', '{"value": 0}', rlx.InvalidError, "tensor 0 is made twice"),
        ("[2]", "[3]", rlx.InvalidError, r"tensor 0 is i64\[3\], but the file says i64\[2\]"),
        ('"I64"', '{"QFloat": {}}', rlx.UnsupportedError, "quantized"),
    ],
)
def test_errors(old, new, error, message, tmp_path):
    s = Stream()
    x = s.init(ints([1, 2]))
    s.op("NumericInt.MulScalar", s.tensor([2], "i8"), lhs=x, rhs={"Float": 1.5})
    with pytest.raises(error, match=message):
        rlx.Graph.load(s.save(tmp_path).read_text().replace(old, new, 1).encode())


def test_fft_length_must_be_a_power_of_two(tmp_path):
    s = Stream()
    x = s.init(floats(range(6)))
    s.op("Module.Rfft", signal=x, dim=0, n=None, out_re=s.tensor([4]), out_im=s.tensor([4]))
    with pytest.raises(rlx.InvalidError, match="must be a power of two, found 6"):
        s.run(tmp_path)


def test_weights_must_be_keyed_by_id(tmp_path):
    s = Stream()
    s.init(floats([1]))
    s.weights["linear.weight"] = floats([1])
    with pytest.raises(rlx.InvalidError, match="which is no tensor id"):
        s.run(tmp_path)


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ([1, 1, 2**31 - 1], "more than 65536 taps"),
        ([1] * 33, "rank 33 is above the limit of 32"),
        ([2**30] * 3, r"above the limit of 2\^48 elements"),
    ],
)
def test_past_a_limit(shape, message, tmp_path):
    stream = Stream()
    x = stream.tensor(shape)
    stream.operations.append({"Init": {"out": x}})
    options = {"stride": [1], "padding": [0], "padding_out": [0], "dilation": [1], "groups": 1}
    stream.op("Module.ConvTranspose1d", shape, x=x, weight=x, options=options)
    with pytest.raises(rlx.UnsupportedError, match=message):
        rlx.Graph.load(stream.save(tmp_path))
