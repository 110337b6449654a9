"""The random ops follow their distributions, and their seeds."""

import numpy as np
import pytest
from small_models import floats, model

# Each run draws new numbers. With so many, every bound is 7 standard errors or more away.
COUNT = 100_000
ZEROS = np.zeros(COUNT, np.float32)


def draw(engine, body, outputs="y", **constants):
    return engine.run(model("float[n] x", body, outputs, **constants), x=ZEROS)


def test_uniform(engine):
    [y] = draw(engine, "y = RandomUniformLike<low=2.0, high=6.0>(x)")
    shares = np.histogram(y, 4, (2, 6))[0] / COUNT
    assert shares.sum() == pytest.approx(1)
    assert shares == pytest.approx([0.25] * 4, abs=0.015)
    assert abs(np.corrcoef(y[1:], y[:-1])[0, 1]) < 0.03


def test_normal(engine):
    [y] = draw(engine, f"y = RandomNormal<mean=1.0, scale=2.0, dtype=11, shape=[{COUNT}]>()")
    assert y.dtype == np.float64
    assert (y.mean(), y.std()) == pytest.approx((1, 2), abs=0.05)
    assert np.mean(abs(y - 1) < 2) == pytest.approx(0.683, abs=0.015)


def test_bernoulli(engine):
    [y] = draw(engine, "p = Add(x, chance) y = Bernoulli(p)", chance=floats(0.2))
    assert set(y) == {0, 1}
    assert y.mean() == pytest.approx(0.2, abs=0.015)


def test_multinomial(engine):
    logits = floats([[0, -np.inf, np.log(3)]])
    [y] = draw(engine, f"y = Multinomial<sample_size={COUNT}>(logits)", logits=logits)
    assert np.bincount(y[0]) / COUNT == pytest.approx([0.25, 0, 0.75], abs=0.015)


def test_dropout_scales_what_it_keeps(engine):
    body = "t = Exp(x) y, mask = Dropout(t, ratio, training)"
    y, mask = draw(engine, body, "y mask", ratio=floats(0.75), training=np.array(True))
    assert y == pytest.approx(4 * mask)
    assert mask.mean() == pytest.approx(0.25, abs=0.015)


def test_only_a_shared_seed_gives_the_same_numbers(engine):
    body = """a = RandomUniformLike<seed=1.0>(x) b = RandomUniformLike<seed=1.0>(x)
              c = RandomUniformLike<seed=2.0>(x)
              d = RandomUniformLike(x) e = RandomUniformLike(x)"""
    a, b, *others = draw(engine, body, "a b c d e")
    np.testing.assert_array_equal(a, b)
    assert np.corrcoef([a, *others]) == pytest.approx(np.eye(4), abs=0.03)
