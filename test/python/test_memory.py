"""What a session keeps resident. Each test is in a process of its own."""

import os
import subprocess
import sys

import pytest

PRELUDE = """
import mmap, numpy as np, onnx.parser, rlx
from onnx import numpy_helper

def resident():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * mmap.PAGESIZE >> 20

def model(text, **weights):
    parsed = onnx.parser.parse_model('<ir_version: 9, opset_import: ["": 20]> m ' + text)
    parsed.graph.initializer.extend(numpy_helper.from_array(w, name) for name, w in weights.items())
    return parsed.SerializeToString()

def ones(*shape):
    return np.ones(shape, np.float32)
"""

ARENA = """
options = rlx.SessionOptions(enable_cpu_mem_arena={keeps}, intra_op_num_threads=1)
session = rlx.InferenceSession(model('''(float[n, 1] x) => (float[n, 1] y) {{
    wide = MatMul(x, up) y = MatMul(wide, down) }}''',
    up=ones(1, 1024), down=ones(1024, 1)), options)
before = resident()
for rows in [32768] + [8] * {small_runs}:
    assert (session.run(None, {{"x": ones(rows, 1)}})[0] == 1024).all()
print(resident() - before)
"""

VARIANTS = """
session = rlx.InferenceSession(model('''(float[1, 2048] x, float[a, 1, 1] p, float[b, 1, 1] q,
    float[c, 1] r, float[d, 1] s) => (float[e, f, 4096] y) {
    m = MatMul(x, w) u = Add(p, q) v = Add(r, s) y = Sum(m, u, v) }''', w=ones(2048, 4096)))
def run(a, b, c, d):
    feed = dict(x=ones(1, 2048), p=ones(a, 1, 1), q=ones(b, 1, 1), r=ones(c, 1), s=ones(d, 1))
    assert (session.run(None, feed)[0] == 2052).all()
run(1, 2, 2, 2)
before = resident()
for first in (1, 2), (2, 1), (2, 2):
    for second in (1, 2), (2, 1):
        run(*first, *second)
print(resident() - before)
"""

TABLE = """
source = model("(int64[n] x) => (float[n, 256] y) { y = Gather(w, x) }", w=ones(131072, 256))
rlx.InferenceSession(source)
before = resident()
session = rlx.InferenceSession(source)
assert (session.run(None, {"x": np.array([5, 100000])})[0] == 1).all()
print(resident() - before)
"""


def megabytes(script, **environment):
    command = [sys.executable, "-c", PRELUDE + script]
    return int(subprocess.check_output(command, env=os.environ | environment))


@pytest.mark.parametrize(
    ("keeps", "small_runs", "is_kept"), [(True, 1, True), (True, 8, False), (False, 0, False)]
)
def test_an_arena_of_128_megabytes(keeps, small_runs, is_kept):
    assert (megabytes(ARENA.format(keeps=keeps, small_runs=small_runs)) > 64) == is_kept


def test_five_more_variants_share_32_megabytes_of_weights():
    assert megabytes(VARIANTS) < 32


def test_a_cached_table_of_128_megabytes_stays_on_disk(tmp_path):
    assert megabytes(TABLE, RLX_CACHE_DIR=str(tmp_path), RLX_CACHE_MB="") < 64
