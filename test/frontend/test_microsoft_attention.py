"""Masks and caches of the attention ops, against ONNX Runtime."""

import numpy as np
import pytest
from single_nodes import Case, int32, microsoft, normal, seeded, steps  # noqa: F401
from small_models import floats, ints

OFFSETS = [3, 2, 0, 3, 5, 0, 3, 5]


def packed(mask):
    inputs = [normal(2, 3, 4), normal(4, 12), normal(12), int32(mask)]
    return microsoft("Attention", inputs, fed=(0, 3), num_heads=2)


@pytest.mark.parametrize("mask", [[3, 2], [3, 2, 1, 0], OFFSETS, [[1], [0]], [[0]]])
def test_masks_of_packed_attention(mask):
    packed(mask).check()


def test_a_mask_of_another_length_is_refused():
    packed([3, 2, 1]).check_refused("a mask of rank 1")


@pytest.mark.parametrize("columns", [(), (24,)])
def test_quantized_attention(columns):
    scale, zero = np.abs(normal(*columns)) / 50, np.full(columns, 3, np.int8)
    inputs = [steps(2, 3, 8), steps(8, 24, dtype=np.int8), normal(24), floats(0.01), scale]
    inputs += [int32([5, 3]), np.uint8(120), zero, normal(2, 2, 2, 2, 4)]
    microsoft("QAttention", inputs, "y present", num_heads=2, unidirectional=1).check()


@pytest.mark.parametrize("mask", [None, [3, 2], OFFSETS, [[1, 1, 0], [1, 0, 1]]])
@pytest.mark.parametrize(("queries", "causal"), [(3, 0), (3, 1), (2, 1)])
def test_scores(mask, queries, causal):
    inputs = [normal(2, queries, 8), *normal(2, 2, 3, 8), None, mask and int32(mask)]
    attributes = {"num_heads": 2, "unidirectional": causal}
    microsoft("MultiHeadAttention", inputs, "y k v scores", **attributes).check()


def shared(queries, past, beams=None):
    inputs = [*normal(3, 4, queries, 8), None, None, None, *normal(2, 4, 2, 6, 4)]
    inputs += [int32([past]), beams]
    return microsoft("MultiHeadAttention", inputs, "y k v", range(10), num_heads=2)


@pytest.mark.parametrize("has_beams", [False, True])
@pytest.mark.parametrize(("queries", "past"), [(1, 3), (1, 5), (2, 3)])
def test_shared_buffers(queries, past, has_beams):
    shared(queries, past, int32(steps(2, 2, 6) % 2) if has_beams else None).check()


def test_a_full_buffer_is_refused():
    shared(2, 5).check_refused()


@pytest.mark.parametrize("softcap", [None, 2.0])
@pytest.mark.parametrize("causal", [0, 1])
def test_cache_of_fixed_size(causal, softcap):
    inputs = [normal(2, 2, 2, 4), *normal(2, 2, 2, 5, 4), None, None, None, ints([4, 1])]
    Case("Attention", inputs, fed=(0, 6), opset=24, is_causal=causal, softcap=softcap).check()


@pytest.mark.parametrize("outputs", ["y", "y   weights"])
@pytest.mark.parametrize("mask", [np.bool_([[0, 0, 0], [1, 0, 1]]), floats([[-np.inf] * 3] * 2)])
def test_a_query_without_keys_gives_zeros(mask, outputs):
    inputs = [normal(1, 2, 2, 4), *normal(2, 1, 2, 3, 4), mask]
    Case("Attention", inputs, outputs, (0, 3), opset=23, qk_matmul_output_mode=3).check()


@pytest.mark.parametrize("position", [-1, 3])
def test_a_rotary_position_out_of_range_is_refused(position):
    inputs = [normal(1, 1, 1, 4), *normal(2, 3, 2), ints([[position]])]
    Case("RotaryEmbedding", inputs, fed=(0, 3), opset=23).check_refused()
