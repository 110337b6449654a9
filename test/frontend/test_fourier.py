"""DFT and STFT at lengths that take each of the methods, against NumPy in f64."""

import numpy as np
import pytest
from small_models import model

import rlx

random = np.random.default_rng(0)
# One product, two stages, a prime radix, three stages, and Bluestein's method.
LENGTHS = [20, 400, 251, 1024, 4800, 1031]


def session(*arguments, **more):
    return rlx.InferenceSession(model(*arguments, opset=20, **more).SerializeToString())


def signals(*shape):
    x = random.normal(size=shape).astype(np.float32)
    return x, x.astype(np.float64) @ [1, 1j][: shape[-1]]


def assert_close(parts, numbers):
    assert parts.dtype == np.float32
    expected = np.stack([numbers.real, numbers.imag], -1)[..., : parts.shape[-1]]
    np.testing.assert_allclose(parts, expected, rtol=0, atol=2e-6 * np.abs(expected).max())


@pytest.mark.parametrize("length", LENGTHS)
def test_complex_signals(length):
    x, numbers = signals(3, length, 2)
    both = session(f"float[n, {length}, 2] x", "y = DFT(x) z = DFT<inverse=1>(x)", "y z")
    forward, inverse = both.run(None, {"x": x})
    assert_close(forward, np.fft.fft(numbers))
    assert_close(inverse, np.fft.ifft(numbers))


@pytest.mark.parametrize("length", LENGTHS)
def test_real_signals_there_and_back(length):
    x, numbers = signals(2, length, 1)
    body = "y = DFT<onesided=1>(x) z = DFT<onesided=1, inverse=1>(y, n)"
    both = session(f"float[2, {length}, 1] x", body, "y z", n=np.array(length))
    spectrum, back = both.run(None, {"x": x})
    assert_close(spectrum, np.fft.rfft(numbers.real))
    assert_close(back, numbers)
    real_terms = [0, -1] if length % 2 == 0 else [0]
    assert not spectrum[:, real_terms, 1].any()


def test_one_compile_serves_all_lengths():
    any_length = session("float[b, n, p] x", "y = DFT(x)")
    for length in (1, 2, 7, *LENGTHS):
        for parts in (1, 2):
            x, numbers = signals(2, length, parts)
            assert_close(any_length.run(None, {"x": x})[0], np.fft.fft(numbers))


@pytest.mark.parametrize("length", [100, 300])
def test_a_signal_is_cut_or_filled_up(length):
    x, numbers = signals(2, 200, 1)
    (y,) = session("float[2, 200, 1] x", "y = DFT(x, n)", n=np.array(length)).run(None, {"x": x})
    assert_close(y, np.fft.fft(numbers, length))


@pytest.mark.parametrize(("length", "step"), [(400, 160), (128, 37)])
def test_frames(length, step):
    x, numbers = signals(2, 1999, 1)
    window = np.hanning(length).astype(np.float32)
    stft = session("float[b, n, 1] x", "y = STFT(x, step, w)", step=np.array(step), w=window)
    frames = np.lib.stride_tricks.sliding_window_view(numbers.real, length, 1)[:, ::step]
    assert_close(stft.run(None, {"x": x})[0], np.fft.rfft(frames * window))
