"""Small models for the tests of libraries."""

import numpy as np
import onnx.parser
from onnx import numpy_helper


def random(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def parse(text, **weights):
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 20]> model {text}')
    model.graph.initializer.extend(numpy_helper.from_array(a, name) for name, a in weights.items())
    return model


def cnn():
    text = """(float[batch, 3, height, 36] x) => (float[batch, 10] y) {
      a = Conv<strides = [2, 2], pads = [1, 1, 1, 1]>(x, stem)
      b = Relu(a)
      c = Conv<pads = [1, 1, 1, 1]>(b, dense)
      d = Add(b, c)
      e = Conv<group = 32>(d, depthwise)
      f = HardSwish(e)
      g = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(f)
      h = GlobalAveragePool(g)
      i = Flatten(h)
      y = Gemm(i, head)
    }"""
    model = parse(
        text,
        stem=random(32, 3, 3, 3) / 5,
        dense=random(32, 32, 3, 3) / 17,
        depthwise=random(32, 1, 3, 3) / 3,
        head=random(32, 10),
    )
    return model, {"x": random(2, 3, 30, 36)}


def transformer():
    text = """(int64[batch, length] ids) => (float[batch, length, 32] y)
    <int64[4] split = {0, 0, 2, 48}, int64[3] join = {0, 0, 32}, float scale = {0.25}> {
      x = Gather(table, ids)
      qkv = MatMul(x, project)
      heads = Reshape(qkv, split)
      across = Transpose<perm = [0, 2, 1, 3]>(heads)
      q, k, v = Split<axis = 3, num_outputs = 3>(across)
      keys = Transpose<perm = [0, 1, 3, 2]>(k)
      scores = MatMul(q, keys)
      scaled = Mul(scores, scale)
      shares = Softmax(scaled)
      mixed = MatMul(shares, v)
      back = Transpose<perm = [0, 2, 1, 3]>(mixed)
      joined = Reshape(back, join)
      sum = Add(x, joined)
      normal = LayerNormalization(sum, gain)
      wide = MatMul(normal, up)
      active = Gelu(wide)
      y = MatMul(active, down)
    }"""
    model = parse(
        text,
        table=random(50, 32),
        project=random(32, 96) / 6,
        gain=random(32),
        up=random(32, 70) / 6,
        down=random(70, 32) / 8,
    )
    return model, {"ids": np.arange(2 * 19).reshape(2, 19) * 7 % 50}


def sizes_from_data():
    text = """(float[n] x, int64 trips) => (int64[1, found] where, float[t, n] stack)
    <bool yes = {1}> {
      where = NonZero(x)
      last, stack = Loop(trips, yes, x) <body = trip (int64 i, bool go, float[n] v)
          => (bool again, float[n] next, float[n] part) {
        again = Identity(go)
        next = Add(v, v)
        part = Neg(v)
      }>
    }"""
    return parse(text), {"x": np.maximum(random(300), 0), "trips": np.array(9)}


def assert_close(found, expected):
    assert len(found) == len(expected) > 0
    for a, b in zip(found, expected, strict=True):
        np.testing.assert_allclose(a, b, atol=1e-4 * np.abs(b).max(), strict=True)
