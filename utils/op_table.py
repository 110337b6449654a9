"""Rewrites the table in docs/onnx-ops.md from what the importer accepts.

An op's element types are those that it imports with, when they replace the type of its main
tensors in one of its ONNX backend tests.
"""

import os
import re
import subprocess
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import onnx
from onnx import helper
from onnx.defs import OpSchema

ROOT = Path(__file__).absolute().parents[1]
PAGE = ROOT / "docs/onnx-ops.md"
RLX = os.environ.get("RLX", str(ROOT / "build/bin/rlx"))
HEADING = "## Ops\n"

FLOATS = {"double": "f64", "float": "f32", "float16": "f16", "bfloat16": "bf16"}
INTEGERS = {f"{u}int{bits}": f"{u or 'i'}{bits}" for u in ("", "u") for bits in (64, 32, 16, 8)}
FLOAT8S = {f"float8{kind}": f"f8{kind}" for kind in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz")}
SMALL_INTEGERS = {f"{u}int{bits}": f"{u or 'i'}{bits}" for u in ("", "u") for bits in (4, 2)}
GROUPS = {"floats": FLOATS, "integers": INTEGERS, "f8": FLOAT8S}
TYPES = FLOATS | INTEGERS | FLOAT8S | SMALL_INTEGERS
TYPES |= {"float8e8m0": "f8e8m0", "float4e2m1": "f4e2m1", "bool": "bool"}


def problems(graph: onnx.GraphProto, opset: int) -> str:
    """What the importer has against a graph, if anything."""
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])
    result = subprocess.run(
        [RLX, "inspect", "-"], input=model.SerializeToString(), capture_output=True, check=False
    )
    report = result.stdout.decode().partition("unsupported:\n")[2]
    return result.stderr.decode() or "crashed" if result.returncode else report


def unknown_ops(ops: Iterable[str]) -> set[str]:
    # A complex number is unsupported, so the importer looks each op up and goes no further.
    value = helper.make_tensor_value_info("x", onnx.TensorProto.COMPLEX64, [])
    nodes = [helper.make_node(op, ["x"], [op]) for op in ops]
    report = problems(helper.make_graph(nodes, "ops", [value], []), onnx.defs.onnx_opset_version())
    return set(re.findall(r"\((\w+), opset \d+\): this op is not supported", report))


def examples() -> dict[str, onnx.ModelProto]:
    """For each op, the backend test with the shortest name that is that op alone, on tensors."""
    found: dict[str, onnx.ModelProto] = {}
    paths = (Path(onnx.__file__).parent / "backend/test/data/node").glob("*/model.onnx")
    for path in sorted(paths, key=lambda path: (len(str(path)), path)):
        model = onnx.load(path)
        ports = [*model.graph.input, *model.graph.output]
        types = {port.type.tensor_type.elem_type for port in ports}
        if len(model.graph.node) == 1 and not types & {0, onnx.TensorProto.STRING}:
            found.setdefault(model.graph.node[0].op_type, model)
    return found


def main_input(schema: OpSchema) -> OpSchema.FormalParameter:
    return schema.inputs[1 if schema.name == "Where" else 0]


def imports(schema: OpSchema, example: onnx.ModelProto, types: list[str]) -> bool:
    """Whether the example's node imports with each of `types` as its main input's."""
    [original] = example.graph.node
    declared = {port.name: port for port in example.graph.input}
    formals = [*schema.inputs] + [schema.inputs[-1]] * len(original.input)
    graph = helper.make_graph([], "types", [], [])
    for name in types:
        number = getattr(onnx.TensorProto, name.upper())
        node = graph.node.add()
        node.CopyFrom(original)
        if schema.name == "BitCast":  # The result must keep the input's width.
            node.attribute[0].i = number
        node.input[:] = [port and f"{port}_{name}" for port in original.input]
        node.output[:] = [port and f"{port}_{name}" for port in original.output]
        for port, formal in zip(original.input, formals, strict=False):
            if port:
                copy = graph.input.add()
                copy.CopyFrom(declared[port])
                copy.name += f"_{name}"
                if formal.type_str == main_input(schema).type_str:
                    copy.type.tensor_type.elem_type = number
    return not problems(graph, example.opset_import[0].version)


def element_types(schema: OpSchema, example: onnx.ModelProto | None) -> str:
    if (
        not example
        or not schema.inputs
        or any(a.HasField("g") for a in example.graph.node[0].attribute)
    ):
        return ""
    types = [name for name in TYPES if f"tensor({name})" in main_input(schema).types]
    if not imports(schema, example, types):
        types = [name for name in types if imports(schema, example, [name])]
    if len(types) == len(TYPES):
        return "all"
    groups = [group for group, members in GROUPS.items() if members.keys() <= set(types)]
    grouped = {name for group in groups for name in GROUPS[group]}
    return ", ".join(groups + [TYPES[name] for name in types if name not in grouped])


def table() -> str:
    history = [s for s in onnx.defs.get_all_schemas_with_history() if not s.domain]
    history.sort(key=lambda schema: (schema.name, schema.since_version))
    newest = {schema.name: schema for schema in history}
    unknown, tests = unknown_ops(newest), examples()

    def row(op: str) -> str:
        versions = ", ".join(str(schema.since_version) for schema in history if schema.name == op)
        return f"| {op} | {versions} | {element_types(newest[op], tests.get(op))} |\n"

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        rows = "".join(pool.map(row, (op for op in newest if op not in unknown)))
    return (
        f"\n| Op | Versions | Element types |\n|---|---|---|\n{rows}\n"
        f"Not supported: {', '.join(sorted(unknown))}.\n"
    )


def page() -> str:
    return PAGE.read_text().partition(HEADING)[0] + HEADING + table()


if __name__ == "__main__":
    PAGE.write_text(page())
