"""Writes the first inputs of each fuzz target: `seeds.py FOLDER` fills FOLDER/TARGET."""

import hashlib
import io
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import safetensors.numpy

import rlx

TESTS = Path(__file__).absolute().parents[1]
sys.path += [str(TESTS / folder) for folder in ("frontend", "burn", "tabular", "../bench")]

import test_burn_ops  # noqa: E402
import test_image_ops  # noqa: E402
import test_ml_ops  # noqa: E402
import test_quantized_ops  # noqa: E402
import test_sequence_ops  # noqa: E402
import test_strings  # noqa: E402
import test_trees  # noqa: E402
from mixed_models import MODELS  # noqa: E402
from random_nodes import Draw  # noqa: E402
from values import one_node  # noqa: E402

LARGEST = 16 << 10


def with_constants(case, model):
    """The model with all inputs but the first as initializers, and a symbol in that one."""
    for index, port in enumerate(model.graph.input):
        if not port.type.HasField("tensor_type"):
            continue
        if index > 0:
            tensor = onnx.load_tensor(case / f"test_data_set_0/input_{index}.pb")
            tensor.name = port.name
            model.graph.initializer.append(tensor)
        elif port.type.tensor_type.shape.dim:
            port.type.tensor_type.shape.dim[-1].dim_param = "n"
    del model.graph.input[1:]
    return model


def tabular_cases():
    yield from (*test_ml_ops.CASES, *test_strings.CASES)
    rows, random = test_ml_ops.floats(2, 4), np.random.default_rng(0)
    for scored in ([0], [0, 1]):
        trees = test_trees.random_trees(random, "target", 2, 2, scored)
        yield one_node(test_trees.REGRESSOR, rows, n_targets=2, **trees)
        trees = test_trees.random_trees(random, "class", 2, 2, scored)
        yield one_node(test_trees.CLASSIFIER, rows, outputs=2, classlabels_int64s=[0, 1], **trees)
    fields = {"outputs": 2, "classlabels_ints": [0, 1], "coefficients": [1.0] * 4}
    yield one_node("ai.onnx.ml.LinearClassifier", rows, intercepts=[0.0], **fields)
    fields |= test_ml_ops.machine("RBF", 2, 2) | {"vectors_per_class": [1, 1]}
    yield one_node(
        "ai.onnx.ml.SVMClassifier", rows, rho=[0.0], prob_a=[1.0], prob_b=[0.0], **fields
    )
    fields = {"mark": 1, "mincharnum": 1, "pad_value": "#", "tokenexp": "[a-z]+"}
    yield one_node("com.microsoft.Tokenizer", ["a"], **fields)


def onnx_models():
    yield from (onnx.load_from_string(model) for model, _ in tabular_cases())
    yield from MODELS.values()
    for module in (test_image_ops, test_quantized_ops, test_sequence_ops):
        for draw in module.NODES:
            yield from (draw(Draw(seed)).build(dynamic=seed)[0] for seed in range(2))
    for path in sorted((Path(onnx.__file__).parent / "backend/test/data/node").glob("*/*.onnx")):
        yield onnx.load(path)
        yield with_constants(path.parent, onnx.load(path))


def graphs(scratch):
    for case in test_burn_ops.CASES:
        yield rlx.Graph.load(test_burn_ops.stream_of(*case.values).save(scratch))
    for model in MODELS.values():
        graph = rlx.Graph.load(model.SerializeToString())
        yield from (graph, graph.optimize())
    yield from map(rlx.Graph.load, sorted(TESTS.glob("saved/Inputs/*/*.rlx")))
    for module in (test_image_ops, test_sequence_ops):
        for draw in module.NODES:
            yield rlx.Graph.load(draw(Draw(1)).build(dynamic=True)[0].SerializeToString())


def seeds(scratch):
    """Pairs of a target and an input."""
    for model in onnx_models():
        yield "onnx", model.SerializeToString()
    for graph in graphs(scratch):
        graph.save(scratch / "m.rlx")
        graph.save(scratch / "m.json")
        weights = (scratch / "m.safetensors").read_bytes()
        text = re.sub(rb"\n *", b"", (scratch / "m.json").read_bytes())
        yield "bytecode", (scratch / "m.rlx").read_bytes()
        yield "safetensors", weights
        yield "json", text + b"\0" + weights
        # Without its crc32, a weight may change.
        yield "json", re.sub(rb', *"crc32": *\d+|"crc32": *\d+,', b"", text) + b"\0" + weights
    for case in test_burn_ops.CASES:
        stream = test_burn_ops.stream_of(*case.values)
        text = stream.save(scratch).read_bytes()
        yield "burn", text
        if len(stream.feed) > 2:
            yield "burn", text + b"\0" + safetensors.numpy.save({"1": stream.feed["1"].copy()})
    words, numbers = np.array(["a", "é"], object), np.ones(2, np.float32)
    for message in (
        onnx.numpy_helper.from_array(words),
        onnx.numpy_helper.from_list([numbers, numbers[:1]]),
        onnx.helper.make_map(
            "", onnx.TensorProto.STRING, [b"a"], onnx.numpy_helper.from_list([numbers[0, ...]])
        ),
        onnx.numpy_helper.from_optional([words, words]),
    ):
        yield "value", message.SerializeToString()
    yield "gpu", b"subgroup=32/threads=1024/shared-bytes=49152/types=2047"
    yield "gpu", b"matrix-rows=16/matrix-columns=8/matrix-depth=16"
    for dtype in ("?", "u1", ">i2", "<f4", ">f8", "<U2", ">U1", "S3"):
        for shape in ((), (0, 2), (3,), (2, 1, 3)):
            for order, version in (("C", (1, 0)), ("F", (3, 0))):
                file = io.BytesIO()
                np.lib.format.write_array(file, np.ones(shape, dtype, order), version)
                yield "strings" if np.dtype(dtype).kind in "SU" else "npy", file.getvalue()


def main(folder):
    with tempfile.TemporaryDirectory() as scratch:
        for target, content in seeds(Path(scratch)):
            # The model with every op is the one large seed that is worth its time.
            if len(content) <= (8 * LARGEST if target == "json" else LARGEST):
                (folder / target).mkdir(parents=True, exist_ok=True)
                (folder / target / hashlib.sha1(content).hexdigest()).write_bytes(content)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
