"""The quantized LSTM, and rows of different lengths, against ONNX Runtime."""

import itertools

import numpy as np
import pytest
from single_nodes import Case, int32, microsoft, normal, random, seeded, steps  # noqa: F401


# Without y, ONNX Runtime takes an empty row's state from memory that it has not written.
@pytest.mark.parametrize(
    ("lengths", "outputs"),
    [*itertools.product([None, [6, 2, 3], [2, 1, 4]], ["y h c", " h c"]), ([2, 0, 4], "y h c")],
)
@pytest.mark.parametrize(("dtype", "columns"), [(np.int8, ()), (np.int8, (24,)), (np.uint8, ())])
def test_quantized_lstm(dtype, columns, lengths, outputs):
    x = normal(6, 3, 4)
    x[-1] *= 3
    inputs = [x, steps(2, 4, 24, dtype=dtype), steps(2, 6, 24, dtype=dtype), normal(2, 48)]
    inputs += [lengths and int32(lengths), *normal(2, 2, 3, 6), normal(2, 18)]
    for _ in "WR":
        inputs.append(random.uniform(0.005, 0.01, (2, *columns)).astype(np.float32))
        inputs.append(np.full((2, *columns), 125 if dtype == np.uint8 else 0, dtype))
    attributes = {"hidden_size": 6, "direction": "bidirectional"}
    microsoft("DynamicQuantizeLSTM", inputs, outputs, (0, 4), **attributes).check()


def layer(op, lengths):
    gates, states = {"RNN": (1, "h"), "GRU": (3, "h"), "LSTM": (4, "h c")}[op]
    inputs = [normal(5, 2, 3), normal(2, 4 * gates, 3), normal(2, 4 * gates, 4) / 2, None]
    inputs += [int32(lengths), *normal(len(states.split()), 2, 2, 4)]
    return Case(op, inputs, f"y {states}", (0, 4), hidden_size=4, direction="bidirectional")


@pytest.mark.parametrize("op", ["RNN", "GRU", "LSTM"])
@pytest.mark.parametrize("lengths", [[0, 3], [0, 0]])
def test_an_empty_row_ends_in_zeros(op, lengths):
    layer(op, lengths).check()


@pytest.mark.parametrize("length", [-1, 6])
def test_a_length_out_of_range_is_refused(length):
    layer("GRU", [length, 3]).check_refused("sequence_lens")
