"""Times attention over 2,048 tokens with and without a causal mask, on one thread."""

import statistics
import time

import numpy as np
import onnx

import rlx
from contenders import take_turns

TOKENS, HEADS, GROUPS, SIZE = 2048, 9, 3, 64


def session(node: str) -> rlx.InferenceSession:
    text = f"""<ir_version: 10, opset_import: ["": 23]>
    m (float[1, {HEADS}, n, {SIZE}] q, float[1, {GROUPS}, n, {SIZE}] k, bool[n, n] mask) => (y)
    {{ y = {node} }}"""
    model = onnx.parser.parse_model(text).SerializeToString()
    return rlx.InferenceSession(model, rlx.SessionOptions(intra_op_num_threads=1))


def main() -> None:
    random = np.random.default_rng(0)
    q, k = (random.standard_normal((1, n, TOKENS, SIZE), np.float32) for n in (HEADS, GROUPS))
    feed = {"q": q, "k": k, "mask": np.tri(TOKENS, dtype=bool)}
    nodes = ["Attention(q, k, k)", "Attention<is_causal = 1>(q, k, k)", "Attention(q, k, k, mask)"]

    def seconds(each: rlx.InferenceSession) -> float:
        start = time.perf_counter()
        each.run(None, feed)
        return time.perf_counter() - start

    times = take_turns(list(map(session, nodes)), seconds, 9)
    for node, found in zip(nodes, times, strict=True):
        share = np.median(np.divide(found, times[0]))
        print(f"{node:36} {1000 * statistics.median(found):6.1f} ms  {share:.2f}")


if __name__ == "__main__":
    main()
