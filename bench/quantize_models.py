"""Makes quantized and f16 copies of the exported models, with ONNX Runtime's own tools.

  qdq        static, as QuantizeLinear and DequantizeLinear; per channel, signed activations
  qop        static, as QLinear operators; per tensor, unsigned activations
  dyn        dynamic, as DynamicQuantizeLinear and MatMulInteger
  q4         4-bit weights in blocks of 32, as MatMulNBits
  q4_level4  the same at accuracy_level 4, which quantizes each block of the input to int8
  q4_qdq     the same weights as a blocked DequantizeLinear
  f16        f16 inside, with f32 inputs and outputs

A 7 after the suffix means 7-bit weights (reduce_range), on which ONNX Runtime's AVX2 kernels
cannot saturate. Each copy is written beside its original. The 4-bit tool needs
`pip install onnx_ir`.
"""

import argparse
import importlib
import logging
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import onnx
import onnxruntime
from onnx import TensorProto, helper
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType
from onnxruntime.transformers import float16
from onnxruntime.transformers.onnx_model import OnnxModel

import model_zoo
import runners
from model_zoo import Feed, Model

# Checks and benchmarks use seed 0, which calibration must not have seen.
CALIBRATION_SEEDS = range(1, 17)
BLOCK = 32


class Calibration:
    def __init__(self, model: Model) -> None:
        self.feeds = (model.inputs(model.timed_sizes[0], seed) for seed in CALIBRATION_SEEDS)

    def get_next(self) -> Feed | None:
        return next(self.feeds, None)


def static(model: Model, source: Path, target: Path, **options: object) -> None:
    prepared = target.with_suffix(".prepared.onnx")
    quantization.quant_pre_process(source, prepared, skip_symbolic_shape=True)
    quantization.quantize_static(prepared, target, Calibration(model), **options)


def dynamic(model: Model, source: Path, target: Path, **options: object) -> None:
    quantization.quantize_dynamic(source, target, **options)


def half(model: Model, source: Path, target: Path) -> None:
    converted = OnnxModel(float16.convert_float_to_float16(onnx.load(source), keep_io_types=True))
    # The converter puts its casts after the nodes that read them.
    converted.topological_sort()
    onnx.save(converted.model, target)


def attributes(node: onnx.NodeProto) -> dict[str, object]:
    return {each.name: helper.get_attribute_value(each) for each in node.attribute}


def split_gemms(graph: onnx.GraphProto) -> None:
    """Rewrites each Gemm as MatMul and Add, since the 4-bit tool skips Gemm."""
    plain = {"alpha": 1, "beta": 1, "transA": 0, "transB": 0}
    nodes = []
    for node in graph.node:
        if node.op_type != "Gemm":
            nodes.append(node)
            continue
        if plain | attributes(node) != plain or len(node.input) != 3:
            sys.exit(f"{node.name} is not a plain product with a bias")
        product = f"{node.output[0]}_product"
        nodes += [
            helper.make_node("MatMul", node.input[:2], [product], f"{node.name}_MatMul"),
            helper.make_node("Add", [product, node.input[2]], node.output, f"{node.name}_Add"),
        ]
    graph.ClearField("node")
    graph.node.extend(nodes)


def count_weights(graph: onnx.GraphProto) -> int:
    """How many elements the constant right operands of the graph's MatMuls have."""
    shapes = {tensor.name: tensor.dims for tensor in graph.initializer}
    operands = (shapes.get(node.input[1]) for node in graph.node if node.op_type == "MatMul")
    return sum(shape[0] * shape[1] for shape in operands if shape)


def count_nibbles(graph: onnx.GraphProto) -> int:
    """How many 4-bit weights the graph stores."""
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    packed = []
    for node in graph.node:
        if node.op_type == "MatMulNBits" and attributes(node)["bits"] == 4:
            packed.append(tensors[node.input[1]])
        elif node.op_type == "DequantizeLinear":
            tensor = tensors[node.input[0]]
            if tensor.data_type in (TensorProto.INT4, TensorProto.UINT4):
                packed.append(tensor)
    return 2 * sum(len(tensor.raw_data) for tensor in packed)


def four_bit(model: Model, source: Path, target: Path, **options: object) -> None:
    tool = importlib.import_module("onnxruntime.quantization.matmul_nbits_quantizer")
    proto = onnx.load(source)
    split_gemms(proto.graph)
    weights = count_weights(proto.graph)
    quantizer = tool.MatMulNBitsQuantizer(proto, bits=4, block_size=BLOCK, **options)
    quantizer.process()
    proto = quantizer.model.model
    nibbles = count_nibbles(proto.graph)
    if nibbles != weights or count_weights(proto.graph):
        sys.exit(f"{model.name}: {nibbles} of {weights} weights have 4 bits")
    quantizer.model.save_model_to_file(str(target))


qdq = partial(static, quant_format=QuantFormat.QDQ, per_channel=True)
qop = partial(static, quant_format=QuantFormat.QOperator, activation_type=QuantType.QUInt8)

CONVERTERS: dict[str | None, Callable[[Model, Path, Path], None]] = {
    "qdq": qdq,
    "qdq7": partial(qdq, reduce_range=True),
    "qop7": partial(qop, reduce_range=True),
    "dyn": dynamic,
    "dyn7": partial(dynamic, reduce_range=True),
    "q4": four_bit,
    "q4_level4": partial(four_bit, accuracy_level=4),
    "q4_qdq": partial(four_bit, quant_format=QuantFormat.QDQ),
    "f16": half,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    model_zoo.add_names_argument(parser, default=model_zoo.CONVERTED)
    runners.add_models_argument(parser)
    args = parser.parse_args()
    models = model_zoo.select(args.names or [model_zoo.CONVERTED])
    if exported := [model.name for model in models if not model.conversion]:
        parser.error(f"export_models.py writes {', '.join(exported)}")
    runners.require_models(parser, [model.original for model in models], args.models)

    # The tools log a line for each node.
    logging.disable(logging.WARNING)
    for model in models:
        source, feed = model.original.path(args.models), model.inputs(model.timed_sizes[0])
        with tempfile.TemporaryDirectory(dir=args.models) as staging:
            target = model.path(Path(staging))
            CONVERTERS[model.conversion](model, source, target)
            outputs = (
                runners.open_session(onnxruntime, p, 0).run(None, feed) for p in (target, source)
            )
            error = model_zoo.relative_error(*outputs)
            size = target.replace(model.path(args.models)).stat().st_size
        print(
            f"{model.name}: {size / 1e6:.0f} MB, {error:.1e} from fp32 in ONNX Runtime", flush=True
        )


if __name__ == "__main__":
    main()
