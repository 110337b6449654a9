"""Measures what a server needs to stay linear or flat, and prints a Markdown table.

  compile  CPU time and peak memory of a process that imports an ONNX file, compiles it and runs it
           once, less those for the smallest graph of that form; the least of the rounds counts
  memory   what this process holds after a tenth, a half and all of many runs with changing shapes,
           and of many cycles of compiling, running and dropping a model

The first needs GNU time.
"""

import argparse
import ctypes
import itertools
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import onnx.parser

import benchmark
import rlx
import runners
from scaling_graphs import GRAPHS

# A matmul, a broadcast that takes variants, a size from data and a loop.
SERVED = """
<ir_version: 8, opset_import: ["": 17]>
served (float[rows, 64] x, float[others, 64] y, float[64, 64] w, int64 trips)
    => (float[?, 64] z, int64[2, ?] found, float[?, ?, 64] steps) {
  product = MatMul(x, w)
  z = Add(product, y)
  positive = Relu(z)
  found = NonZero(positive)
  last, steps = Loop(trips, , x) <body = trip (int64 i, bool go, float[rows, 64] old)
      => (bool again, float[rows, 64] new, float[rows, 64] step) {
    again = Identity(go)
    new = Neg(old)
    step = Abs(old)
  }>
}"""


def cost_of(rlx: Path, model: onnx.ModelProto, rounds: int) -> np.ndarray:
    """Seconds and megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(model, f"{folder}/model.onnx")
        np.save(f"{folder}/x.npy", np.ones((4, 16), np.float32))
        # A child of this process would inherit its peak memory.
        command = ["time", "-f", "%U %S %M", str(rlx), "run", "model.onnx", "x.npy", "--threads=1"]
        costs = []
        for _ in range(rounds):
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
            user, system, kilobytes = map(float, done.stderr.split()[-3:])
            costs.append((user + system, kilobytes * 1024 / 1e6))
    return np.asarray(np.min(costs, axis=0))


def print_compiles(args: argparse.Namespace) -> None:
    few, many = (f"{nodes:,} nodes" for nodes in args.nodes)
    print(f"| Graph | {few} (s) | {many} (s) | Ratio | {few} (MB) | {many} (MB) | Ratio |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name in args.graphs:
        base, *costs = (cost_of(args.rlx, GRAPHS[name](n), args.rounds) for n in (1, *args.nodes))
        seconds, megabytes = ([a, b, b / a] for a, b in (np.array(costs) - base).T)
        print(
            f"| {name} | {benchmark.cells(seconds)} | {benchmark.cells(megabytes, 1)} |", flush=True
        )


class MallocInfo(ctypes.Structure):
    """glibc's mallinfo2, whose hblkhd and uordblks are the bytes in use."""

    _fields_ = (("counts", ctypes.c_size_t * 10),)


def holdings() -> str:
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = MallocInfo
    counts = mallinfo().counts
    resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
    mappings = Path("/proc/self/maps").read_text().count("\n")
    threads, files = (len([*Path("/proc/self", name).iterdir()]) for name in ("task", "fd"))
    megabytes = benchmark.cells([resident / 1e6, (counts[4] + counts[7]) / 1e6])
    return f"{megabytes} | {mappings} | {threads} | {files}"


def print_holdings(what: str, step: Callable[[], object], count: int) -> None:
    for done in range(1, count + 1):
        step()
        if done in (count // 10, count // 2, count):
            print(f"| {done:,} {what} | {holdings()} |", flush=True)


def print_memory(args: argparse.Namespace) -> None:
    model = onnx.parser.parse_model(SERVED).SerializeToString()
    generator = np.random.default_rng(0)
    values = generator.standard_normal((256, 64), np.float32)
    calls = itertools.count()

    def run(session: runners.Session) -> None:
        rows, trips = generator.integers(1, [len(values), 8])
        # One call in 16 stretches y, with a variant.
        y = values[: rows if next(calls) % 16 else 1]
        session.run(None, {"x": values[:rows], "y": y, "w": values[:64], "trips": np.array(trips)})

    print("| After | Resident (MB) | In malloc (MB) | Mappings | Threads | Files |")
    print("|---|--:|--:|--:|--:|--:|")
    session = runners.open_session(rlx, model, 2)
    print_holdings("runs", lambda: run(session), args.runs)
    print_holdings("cycles", lambda: run(runners.open_session(rlx, model, 2)), args.cycles)


TABLES = {"compile": print_compiles, "memory": print_memory}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("table", choices=TABLES)
    parser.add_argument(
        "--graphs", nargs="+", choices=GRAPHS, default=GRAPHS, help="(default: all)"
    )
    parser.add_argument("--rlx", type=Path, default=runners.BUILD / "bin/rlx", help="the command")
    parser.add_argument(
        "--nodes", type=int, nargs=2, default=[2000, 20000], help="(default: 2000 20000)"
    )
    parser.add_argument("--rounds", type=int, default=3, help="(default: 3)")
    parser.add_argument("--runs", type=int, default=100_000, help="(default: 100000)")
    parser.add_argument("--cycles", type=int, default=1000, help="(default: 1000)")
    args = parser.parse_args()
    if min(*args.nodes, args.rounds, args.runs, args.cycles) <= 0:
        parser.error("each count must be positive")
    print(f"{benchmark.cpu_name()}.\n")
    TABLES[args.table](args)


if __name__ == "__main__":
    main()
