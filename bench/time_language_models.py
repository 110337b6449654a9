"""Times a 4-bit Llama from language_models.py against llama.cpp and ONNX Runtime.

A prefill reads the whole context from nothing, and decoding adds single tokens to it. The
contenders take turns. It needs llama-cpp-python and gguf.
"""

import argparse
import ctypes
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

import llama_peer
from check_language_models import OrtContext
from contenders import take_turns, wait_until_idle
from rlx._decoder import Context, Decoder

STEPS = 16


class Ours(Context):
    def rewind(self, length: int) -> None:
        self.length = length


class Theirs(OrtContext):
    def rewind(self, length: int) -> None:
        self.mask = self.mask[:, :length]

    def read(self, tokens: list[int]) -> object:
        return self.step(np.array([tokens]))


def bandwidth(threads: int) -> float:
    """The bytes a second that so many threads can read."""
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name("bandwidth.c"), f"{folder}/bandwidth.so"
        subprocess.run(["cc", "-O2", "-shared", source, "-o", library], check=True)
        read = ctypes.CDLL(library).readAll
    read.argtypes = [ctypes.c_void_p, ctypes.c_size_t]
    parts, times = np.ones((threads, 1 << 25), np.int64), []
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(7):
            start = time.perf_counter()
            list(pool.map(lambda part: read(part.ctypes.data, part.size), parts))
            times.append(time.perf_counter() - start)
    return parts.nbytes / statistics.median(times)


def weight_bytes(folder: Path) -> int:
    """Of the matrices that a step multiplies by: 4 bits each, and a 16-bit scale to a block."""
    total = 0
    for node in onnx.load(folder / "model.onnx", load_external_data=False).graph.node:
        if node.op_type == "MatMulNBits":
            sizes = {each.name: each.i for each in node.attribute}
            count = sizes["K"] * sizes["N"]
            total += count // 2 + 2 * count // sizes["block_size"]
    return total


def prefill(context: Any, length: int) -> float:
    context.rewind(0)
    wait_until_idle()
    start = time.perf_counter()
    context.read([3 + i % 400 for i in range(length)])
    return length / (time.perf_counter() - start)


def decode(context: Any, length: int) -> float:
    context.rewind(length)
    wait_until_idle()
    times = []
    for token in range(STEPS):
        start = time.perf_counter()
        context.read([3 + token])
        times.append(time.perf_counter() - start)
    return 1 / statistics.median(times)


def cells(speeds: list[list[float]]) -> str:
    """Each one's tokens a second, then rlx's ratio to each peer with that one's kind of cache."""
    llama, ort, full, half = speeds
    ratios = (np.median(np.divide(ours, peer)) for ours, peer in ((half, llama), (full, ort)))
    medians = (f"{statistics.median(each):.0f}" for each in speeds)
    return " | ".join([*medians, *(f"{ratio:.2f}" for ratio in ratios)])


def measure(options: argparse.Namespace, threads: int) -> None:
    folder, capacity = options.folder, max(options.contexts) + STEPS
    decoders = [Decoder(folder, threads, half=half) for half in (False, True)]
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(folder / "model.onnx", settings)
    if not (gguf := folder / "q4_0.gguf").exists():
        llama_peer.write_q4_0(gguf, decoders[0].config, options.hidden, is_tied=not options.untied)
    players = [llama_peer.Context(gguf, threads, capacity), Theirs(session, decoders[0], capacity)]
    players += [Ours(decoder, capacity) for decoder in decoders]
    speed, weights = bandwidth(threads), weight_bytes(folder)
    print(f"\nThreads: {threads}, which read {speed / 1e9:.1f} GB/s\n")
    print("| Work | llama.cpp | ORT | rlx | rlx, f16 | To llama.cpp | To ORT | Bandwidth |")
    take_turns(players, lambda each: prefill(each, 8), 1)
    for length in options.contexts:
        rounds = max(1, min(options.rounds, 1536 // length))
        found = take_turns(players, partial(prefill, length=length), rounds)
        print(f"| Prefill {length} | {cells(found)} | |")
        found = take_turns(players, partial(decode, length=length), options.rounds)
        shapes = (decoders[1].cache_shape(port, 1, length) for port in decoders[1].caches)
        read = weights + sum(2 * np.prod(shape) for shape in shapes)
        share = read * statistics.median(found[-1]) / speed
        print(f"| Decode at {length} | {cells(found)} | {share:.0%} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--hidden", type=int, default=1536, help="the width inside its MLPs")
    parser.add_argument("--untied", action="store_true", help="its embeddings are their own table")
    parser.add_argument("--contexts", type=int, nargs="+", default=[32, 512, 2048])
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    print(llama_peer.system_info())
    for threads in options.threads:
        measure(options, threads)


if __name__ == "__main__":
    main()
