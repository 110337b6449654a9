"""Ops with seeded random attributes, ranks, sizes and values, against ONNX Runtime."""

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from small_models import assert_same, floats, ints

NODES_PER_MODEL = 16
FAMILIES = []


def family(function):
    """Registers a function that adds one random node to a model."""
    FAMILIES.append(function)
    return function


class Model:
    """Independent nodes, whose inputs are constants, fixed in size, or symbolic."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.nodes, self.inputs, self.constants, self.feed = [], [], [], {}

    def between(self, low, high):
        return int(self.random.integers(low, high + 1))

    def pick(self, *choices):
        return choices[self.between(0, len(choices) - 1)]

    def shape(self, least_rank=0, empty=True):
        sizes = [0] * empty + [1, 2, 2, 3, 3, 4, 5, 9]
        return [self.pick(*sizes) for _ in range(self.between(least_rank, 3))]

    def axis(self, shape):
        return self.between(-len(shape), len(shape) - 1)

    def numbers(self, shape, *special):
        """Few distinct values, so that there are ties and sums are exact."""
        return floats(self.random.choice([*np.arange(-6, 7) / 2, *special], shape))

    def integers(self, shape, low, high, dtype=np.int64):
        return np.array(self.random.integers(low, high + 1, shape), dtype)

    def add(self, op, *arrays, outputs=1, symbolic=True, **attributes):
        prefix = f"n{len(self.nodes)}"
        names = [f"{prefix}_x{i}" for i in range(len(arrays))]
        symbolic = symbolic and self.pick(False, True)
        for name, array in zip(names, map(np.asarray, arrays), strict=True):
            if name != names[0] and self.pick(False, True):
                self.constants.append(numpy_helper.from_array(array, name))
                continue
            # A size of 1 may be meant to stretch.
            free = symbolic and name == names[0]
            shape = [f"{name}_{i}" if free and n != 1 else n for i, n in enumerate(array.shape)]
            dtype = helper.np_dtype_to_tensor_dtype(array.dtype)
            self.inputs.append(helper.make_tensor_value_info(name, dtype, shape))
            self.feed[name] = array
        results = [f"{prefix}_y{i}" for i in range(outputs)]
        self.nodes.append(helper.make_node(op, names, results, prefix, **attributes))

    def proto(self):
        read = {name for node in self.nodes for name in node.input}
        names = [name for node in self.nodes for name in node.output if name not in read]
        outputs = list(map(helper.make_empty_tensor_value_info, names))
        graph = helper.make_graph(self.nodes, "test", self.inputs, outputs, self.constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)


@family
def elementwise(m):
    shape = m.shape()
    other = [m.pick(n, 1) for n in shape[m.between(0, len(shape)) :]]
    op = m.pick("Add", "Sub", "Mul", "Div", "Max", "Min", "Less", "Equal", "Pow")
    m.add(op, m.numbers(shape, np.nan, np.inf), m.numbers(other, -np.inf))


@family
def reductions(m):
    shape = m.shape()
    axes = m.random.permutation(len(shape))[: m.between(0, len(shape))]
    op = m.pick("ReduceSum", "ReduceMax", "ReduceMin", "ReduceL1", "ReduceL2", "ReduceSumSquare")
    m.add(op, m.numbers(shape, np.inf), ints(axes), keepdims=m.between(0, 1))


@family
def extremes(m):
    shape = m.shape(1, empty=False)
    flags = {"keepdims": m.between(0, 1), "select_last_index": m.between(0, 1)}
    x = m.numbers(shape, np.inf, -np.inf)
    m.add(m.pick("ArgMax", "ArgMin"), x, axis=m.axis(shape), **flags)


@family
def cumulative_sums(m):
    shape = m.shape(1)
    flags = {"exclusive": m.between(0, 1), "reverse": m.between(0, 1)}
    m.add("CumSum", m.numbers(shape, np.inf, np.nan), ints(m.axis(shape)), **flags)


@family
def top_k(m):
    shape = m.shape(1, empty=False)
    axis = m.axis(shape)
    x, k = m.numbers(shape, np.inf, -np.inf), ints([m.between(0, shape[axis])])
    m.add("TopK", x, k, outputs=2, axis=axis, largest=m.between(0, 1))


@family
def unique(m):
    shape = m.shape(1, empty=False)
    axis = m.pick(None, m.axis(shape))
    x = m.integers(shape, 0, m.pick(1, 9))
    m.add("Unique", x, outputs=4, symbolic=axis is None, axis=axis, sorted=m.between(0, 1))


@family
def masks(m):
    shape = m.shape(1)
    axis = m.axis(shape)
    m.add("NonZero", m.numbers(shape, np.nan, 0, 0, -0.0))
    mask = m.integers([m.between(0, shape[axis])], 0, 1, bool)
    m.add("Compress", m.numbers(shape), mask, axis=m.pick(None, axis))


@family
def elements(m):
    shape = m.shape(1, empty=False)
    axis = m.axis(shape)
    indices = m.integers([m.between(1, n) for n in shape], -shape[axis], shape[axis] - 1)
    m.add("GatherElements", m.numbers(shape, np.nan), indices, axis=axis)
    reduction = m.pick("none", "add", "mul", "max", "min")
    x, values = m.numbers(shape, np.inf), m.numbers(indices.shape)
    m.add("ScatterElements", x, indices, values, axis=axis, reduction=reduction)


@family
def slices(m):
    shape, lead = m.shape(1, empty=False), m.shape()[:2]
    depth = m.between(1, len(shape))
    indices = np.stack([m.integers(lead, -n, n - 1) for n in shape[:depth]], -1)
    m.add("GatherND", m.numbers(shape), indices)
    x, values = m.numbers(shape), m.numbers(lead + shape[depth:])
    m.add("ScatterND", x, indices, values, reduction=m.pick("add", "max"))


@family
def sequences(m):
    shape, time = m.shape(2, empty=False), m.between(0, 1)
    lengths = m.integers([shape[1 - time]], 1, shape[time])
    m.add("ReverseSequence", m.numbers(shape), lengths, time_axis=time, batch_axis=1 - time)
    depth = m.between(1, 5)
    m.add("OneHot", m.integers(shape, -6, 6), ints(depth), m.numbers([2]), axis=m.axis(shape))


@family
def einsum(m):
    sizes = {letter: m.between(1, 4) for letter in "abcdE"}
    terms = ["".join(m.random.choice(list(sizes), m.between(0, 3))) for _ in range(m.between(1, 3))]
    letters = m.random.permutation(sorted(set("".join(terms))))
    output = "".join(letters[: m.between(0, len(letters))])
    dots, batch = m.pick(("", []), ("...", [2, 3]))
    equation = ",".join(dots + term for term in terms) + f"->{dots}{output}"
    operands = [m.numbers(batch + [sizes[letter] for letter in term]) for term in terms]
    m.add("Einsum", *operands, equation=equation)


@family
def determinants(m):
    size = m.between(1, 4)
    m.add("Det", m.numbers([*m.shape(empty=False)[:2], size, size], 0, 0, 0) / 4)


@family
def suppression(m):
    batch, classes, count = m.between(1, 2), m.between(1, 3), m.between(1, 20)
    boxes = floats(m.random.uniform(1, 3, (batch, count, 4)))
    scores = floats(m.random.random((batch, classes, count)))
    settings = [ints([m.between(0, 25)]), floats([m.pick(0, 0.2, 0.5)]), floats([m.pick(0.3, 1)])]
    settings = settings[: m.between(1, 3)]
    m.add("NonMaxSuppression", boxes, scores, *settings, center_point_box=m.between(0, 1))


@family
def losses(m):
    shape = m.shape(2, empty=False)
    targets = m.integers([shape[0], *shape[2:]], 0, shape[1] - 1)
    weights = m.pick([], [np.abs(m.numbers([shape[1]])) + 1])
    options = {"reduction": m.pick("none", "sum", "mean"), "ignore_index": m.pick(None, 1)}
    op = m.pick("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
    m.add(op, m.numbers(shape), targets, *weights, **options)


@family
def quantization(m):
    shape, dtype = m.shape(1, empty=False), m.pick(np.uint8, np.int8, np.int16)
    axis, block = m.axis(shape), m.pick(0, 0, 2, 3)
    if block:
        parameters = list(shape)
        parameters[axis] = -(-shape[axis] // block)
    else:
        parameters = m.pick([], [shape[axis]])
    if np.prod(parameters) == 1:
        parameters, block = [], 0
    scale = floats(2.0 ** m.integers(parameters, -7, 1))
    zero = m.integers(parameters, 0, 100, dtype)
    m.add("QuantizeLinear", m.numbers(shape, 1e4, -1e4), scale, zero, axis=axis, block_size=block)
    x = m.integers(shape, 0, 127, dtype)
    m.add("DequantizeLinear", x, scale, zero, axis=axis, block_size=block)
    m.add("DynamicQuantizeLinear", floats(m.random.normal(size=shape)), outputs=3)


@family
def integer_products(m):
    def octets(*shape):
        return m.integers(shape, 0, 255, np.uint8)

    rows, depth, columns = (m.between(1, 20) for _ in range(3))
    a, b = octets(*m.shape(empty=False)[:1], rows, depth), octets(depth, columns)
    m.add("MatMulInteger", a, b, octets(), m.pick(octets(), octets(columns)))
    groups = m.between(1, 2)
    x, w = octets(1, 2 * groups, 5, 6), octets(3 * groups, 2, m.between(1, 3), 2)
    window = {"group": groups, "pads": m.integers([4], 0, 1), "strides": m.integers([2], 1, 2)}
    m.add("ConvInteger", x, w, octets(), octets(), **window)


@family
def casts(m):
    small = ["FLOAT8E4M3FN", "FLOAT8E4M3FNUZ", "FLOAT8E5M2", "FLOAT8E5M2FNUZ"]
    x = m.numbers(m.shape(), np.nan, 1e9, -1e9) * floats(m.pick(1e-3, 1.1, 300))
    m.add("Cast", x, to=getattr(TensorProto, m.pick("FLOAT16", "BFLOAT16", *small)))
    # ONNX Runtime cannot hand these types to NumPy.
    [narrow] = m.nodes[-1].output
    m.nodes.append(helper.make_node("Cast", [narrow], [f"{narrow}_wide"], to=TensorProto.FLOAT))


@pytest.mark.parametrize("engine", ["--evaluate", "-O2"], indirect=True)
@pytest.mark.parametrize("add_node", FAMILIES)
def test_matches_onnx_runtime(engine, add_node):
    model = Model(list(add_node.__name__.encode()))
    while len(model.nodes) < NODES_PER_MODEL:
        add_node(model)
    proto = model.proto()
    expected = onnxruntime.InferenceSession(proto.SerializeToString()).run(None, model.feed)
    actual = engine.run(proto, **model.feed)
    for output, found, wanted in zip(proto.graph.output, actual, expected, strict=True):
        [node] = (node for node in model.nodes if output.name in node.output)
        print(helper.printable_node(node), wanted.shape)
        assert_same(found, wanted)
