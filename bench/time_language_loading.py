"""The load time and the memory of a language model, in rlx with a warm cache and in ONNX Runtime.

Each is measured in a new process, which then reads 512 tokens and decodes 16.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

PROMPT, STEPS = 512, 16


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def in_rlx(folder: Path) -> None:
    from rlx._decoder import Context, Decoder

    start = time.perf_counter()
    decoder = Decoder(folder)
    seconds = time.perf_counter() - start
    context = Context(decoder, PROMPT + STEPS)
    for tokens in [[5] * PROMPT, *[[7]] * STEPS]:
        context.read(tokens)
    caches = sum(context.feed[port.name].nbytes for port in decoder.caches)
    print(seconds, resident_megabytes(), caches / 1e6)


def in_onnxruntime(folder: Path) -> None:
    import onnxruntime

    start = time.perf_counter()
    _alive = onnxruntime.InferenceSession(folder / "model.onnx")
    print(time.perf_counter() - start)


def main() -> None:
    folder = Path(sys.argv[1])
    if sys.argv[2:]:
        (in_rlx if sys.argv[2] == "rlx" else in_onnxruntime)(folder)
        return
    with tempfile.TemporaryDirectory() as cache:
        variables = os.environ | {"RLX_CACHE_DIR": cache, "RLX_CACHE_MB": ""}

        def report(who: str) -> list[float]:
            command = [sys.executable, __file__, str(folder), who]
            return list(map(float, subprocess.check_output(command, env=variables).split()))

        cold = report("rlx")[0]
        turns = [[report(who)[0] for who in ("rlx", "onnxruntime")] for _ in range(5)]
        _, resident, caches = report("rlx")
    files = sum(path.stat().st_size for path in folder.glob("model.onnx*")) / 1e6
    warm, theirs = np.median(turns, 0)
    print(f"cold {cold:.2f} s, warm {warm:.2f} s, ONNX Runtime {theirs:.2f} s")
    print(f"resident {resident:.0f} MB; the files have {files:.0f} and the KV cache {caches:.0f}")


if __name__ == "__main__":
    main()
