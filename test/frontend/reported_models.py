"""Small models from public bug reports, and from comparisons with ONNX Runtime 1.32.

A case is an opset, a graph in ONNX's text syntax, its inputs in order, and the right outputs.
"""

# The graphs read best as they are laid out.
# ruff: noqa: E501
# fmt: off

import numpy as np

# For a run that must fail.
ERROR = None


def f(values, *shape):
    return np.array(values, np.float32).reshape(shape or np.shape(values))


def ones(*shape):
    return np.ones(shape, np.float32)


REPEAT = """(float[N] x, int64[N] r) => (float[?] y) <bool yes = {1}> {
    xs = SplitToSequence(x) rs = SplitToSequence(r) n = Size(x) e = SequenceEmpty()
    s = Loop<body = b (int64 k, bool c, seq(float[?]) a) => (bool d, seq(float[?]) o) {
        d = Identity(c) v = SequenceAt(xs, k) t = SequenceAt(rs, k) u = Expand(v, t) o = SequenceInsert(a, u) }>(n, yes, e)
    y = ConcatFromSequence<axis=0>(s) }"""
ATTENTION = [0 * ones(1, 1, 2, 2), ones(1, 1, 4, 2), f(range(8), 1, 1, 4, 2)]

CASES = {
    # What a branch or a loop assumes of a size holds only if it runs.
    "leak_pad_or_cut": (15, """(float[n] x) => (float[?] y) <int64[1] four = {4}, int64[1] zero = {0}, float one = {1}> {
        s = Shape(x) d = Sub(four, s) c = Greater(d, zero)
        y = If<then_branch = a () => (float[?] p) { u = ConstantOfShape(d) v = Shape(u) o = Expand(one, v) p = Concat<axis=0>(x, o) },
               else_branch = b () => (float[?] q) { q = Slice(x, zero, four) }>(c) }""",
        [f(range(6))], [f(range(4))]),
    "leak_from_loop_without_trips": (15, """(float[n] x) => (int64 y, int64 z) <int64 three = {3}, int64[1] zero = {0}> {
        s = Size(x) d = Sub(s, three) v = Unsqueeze(d, zero)
        y = Loop<body = b (int64 k, bool c, int64 a) => (bool e, int64 o) {
            e = Identity(c) u = ConstantOfShape(v) m = Size(u) o = Add(a, m) }>(d, "", s)
        z = Abs(d) }""", [ones(1)], [np.array(1), np.array(2)]),

    # A broadcast's size outlives the op.
    "shape_of_unused_broadcast": (18, "(float[n] a, float[m] b) => (int64[1] y) { c = Add(a, b) y = Shape(c) }", [ones(5), ones(1)], [np.array([5])]),

    # Arithmetic on sizes may wrap, or give zero.
    "sizecast_unsigned": (13, """(float[n] x) => (int64[1] y) <int64[1] c = {5}> {
        s = Shape(x) d = Sub(s, c) a = Cast<to=12>(d) y = Cast<to=7>(a) }""", [ones(2)], [np.array([2**32 - 3])]),
    "reshape_computed_zero": (14, """(float[2,3] x, float[n] e) => (float[?,?] y) <int64[1] rest = {-1}> {
        s = Shape(e) t = Concat<axis=0>(s, rest) y = Reshape(x, t) }""", [f(range(6), 2, 3), ones(0)], [f(range(6), 2, 3)]),

    # A size's formula must not grow exponentially.
    "six_slices": (18, "(float[n] x0) => (float[?] x6) <int64[1] one = {1}, int64[1] end = {9223372036854775807}> {"
        + " ".join(f"x{k + 1} = Slice(x{k}, one, end)" for k in range(6)) + "}", [f(range(8))], [f([6, 7])]),

    # Rewrites of scales and zero points, and long sums, may only round.
    # The mean's value is exact: ONNX Runtime is itself 1.5e-4 off.
    "cancel_constant": (21, """(int32[3] x) => (uint8[3] y) <float c = {16000000}, float s = {0.03}> {
        a = Cast<to=1>(x) b = Sub(a, c) y = QuantizeLinear(b, s) }""",
        [np.int32([16000001, 16000002, 16000005])], [np.uint8([33, 67, 167])]),
    "ties_requantize": (21, """(uint8[4] x) => (uint8[4] y) <float s = {1}, float t = {2}, uint8 z = {1}> {
        a = DequantizeLinear(x, s) y = QuantizeLinear(a, t, z) }""", [np.uint8([1, 3, 5, 7])], [np.uint8([1, 3, 3, 5])]),
    "mean_of_large_map": (17, """(float[1,2,h,w] x) => (float[1,2,1,1] y) <float[2,2,1,1] k = {1,0,0,1}> { c = Conv(x, k) y = ReduceMean<axes=[2,3]>(c) }""",
        [ones(1, 2, 504, 504) * 0.7], [ones(1, 2, 1, 1) * 0.7]),

    # Coordinates have the precision that the exporters and ONNX Runtime use.
    "nearest_third": (18, """(float[1,1,1,n] x) => (float[1,1,1,?] y) <float[4] s = {1,1,1,0.33333334}> {
        y = Resize<mode="nearest", coordinate_transformation_mode="asymmetric", nearest_mode="floor">(x, , s) }""",
        [f(range(9), 1, 1, 1, 9)], [f([[[[0, 3, 6]]]])]),

    # Bad input is an error.
    "gather_out_of_range": (18, "(int64[n] ids) => (float[n,2] y) <float[2,2] t = {1,2,3,4}> { y = Gather(t, ids) }", [np.array([1, 7])], ERROR),
    "arg_max_of_nothing": (18, "(float[n] x) => (int64[1] y) { y = ArgMax(x) }", [ones(0)], ERROR),

    # Loops.
    "break_in_for_loop": (15, """(float x) => (float y) <int64 n = {8}, float ten = {10}> {
        y = Loop<body = b (int64 k, bool c, float a) => (bool d, float o) { o = Add(a, a) d = Less(o, ten) }>(n, "", x) }""",
        [f(1)], [f(16)]),
    "endless_growing": (15, """(float[1] x) => (float[?] y) <int64 four = {4}, bool yes = {1}> {
        y = Loop<body = b (int64 k, bool c, float[?] a) => (bool d, float[?] o) {
            o = Concat<axis=0>(a, x) s = Size(o) d = Less(s, four) }>("", yes, x) }""", [f([7])], [f([7, 7, 7, 7])]),
    "unentered_by_condition": (15, """(float[1] x) => (float[?] y)
        <int64 one = {1}, int64 most = {99}, int64[2] pairs = {-1,2}, int64[1] axis = {1}> { n = Size(x) g = Greater(n, one)
        y = Loop<body = b (int64 k, bool c, float[?] a) => (bool d, float[?] o) {
            u = Reshape(a, pairs) o = ReduceSum<keepdims=0>(u, axis) s = Size(o) d = Greater(s, one) }>(most, g, x) }""",
        [f([7])], [f([7])]),
    "looprank_scalar_sum": (15, """(float[2] x, int64 n) => (float[] y) <float zero = {0}> {
        y = Loop<body = b (int64 k, bool c, float[] a) => (bool d, float[] o) { d = Identity(c) o = Add(a, x) }>(n, "", zero) }""",
        [f([1, 2]), np.array(2)], [f([2, 4])]),
    "random_each_trip": (13, """(int64 n) => (bool y) {
        z = Loop<body = b (int64 k, bool c) => (bool d, float[1] o) { d = Identity(c) o = RandomUniform<shape=[1]>() }>(n, "")
        h = ReduceMax<keepdims=0>(z) l = ReduceMin<keepdims=0>(z) y = Greater(h, l) }""", [np.array(8)], [np.array(True)]),

    # A rank that depends on a size or on data.
    "squeeze_batch_of_one": (13, "(float[n,2,2,2] x) => (float[] y) { p = GlobalAveragePool(x) y = Squeeze(p) }",
        [f(range(8), 1, 2, 2, 2)], [f([1.5, 5.5])]),
    "ifrank_no_op_squeeze": (13, """(float[n,m] x) => (float[] y) <int64[1] a = {1}> { s = Shape(x) d = Gather(s, a) c = Equal(d, a)
        t = If<then_branch = t () => (float[] p) { p = Squeeze(x, a) }, else_branch = e () => (float[] q) { q = Identity(x) }>(c)
        y = Mul(t, x) }""", [f([[1, 2, 3]])], [f([[1, 4, 9]])]),
    "nine_squeezes": (18, "(" + "".join(f"float[1,?] x{k}, " for k in range(9)) + "float[1,2] z) => (float[1,?] y) <int64[1] one = {1}> {" + " ".join(
        f"""s{k} = Shape<start=1>(x{k}) c{k} = Equal(s{k}, one) y{k} = If<then_branch = t () => (float[] a) {{ a = Squeeze(x{k}, one) }},
        else_branch = e () => (float[] b) {{ b = Identity(x{k}) }}>(c{k})""" for k in range(9))
        + "y = Concat<axis=1>(z" + "".join(f", y{k}" for k in range(9)) + ") }", [ones(1, 2)] * 10, [ones(1, 20)]),
    "norank_input": (14, "(float[] x) => (float[] y) { y = Relu(x) }", [f([[1, -2]])], [f([[1, 0]])]),

    # Sequences whose elements differ in size.
    "ragged_repeat_interleave": (13, REPEAT.replace("[N]", "[m]"), [f([5, 6, 7]), np.array([1, 2, 3])], [f([5, 6, 6, 7, 7, 7])]),

    # A dimension's name is a hint. The last is how optimum calls a merged decoder for its first token.
    "symbol_named_none": (13, "(float[None,None] x) => (float[?,?] y) { y = Neg(x) }", [ones(2, 3)], [-ones(2, 3)]),
    "unread_empty_cache": (18, """(float[b,l] hidden, float[b,l] past, bool[1] use) => (float[b,l] y) {
        y = If<then_branch = t () => (float[b,l] p) { p = Identity(past) }, else_branch = e () => (float[b,l] q) { q = Neg(hidden) }>(use) }""",
        [ones(1, 3), ones(1, 0), np.array([False])], [-ones(1, 3)]),

    # Inputs with defaults.
    "default_condition": (13, """(float[2] x, bool c) => (float[2] y) <bool c = {0}> {
        y = If<then_branch = a () => (float[2] p) { p = Neg(x) }, else_branch = b () => (float[2] q) { q = Identity(x) }>(c) }""",
        [f([1, 2]), np.array(True)], [f([-1, -2])]),
    "default_of_other_size": (13, "(float[n,2] x, float[n,2] h) => (float[n,2] y) <float[1,2] h = {0,0}> { y = Add(x, h) }",
        [ones(3, 2), ones(3, 2)], [2 * ones(3, 2)]),

    # Attention, as corrected by onnx/onnx#8068.
    "attention_causal_in_static_cache": (24, """(float[1,1,2,2] q, float[1,1,4,2] k, float[1,1,4,2] v, int64[1] n)
        => (float[1,1,2,2] y) { y = Attention<is_causal=1>(q, k, v, "", "", "", n) }""",
        [*ATTENTION, np.array([3])], [f([1, 2, 2, 3], 1, 1, 2, 2)]),
    "attention_masked_row": (23, """(float[1,1,2,2] q, float[1,1,4,2] k, float[1,1,4,2] v, bool[2,4] m) => (float[1,1,2,2] y) {
        y = Attention(q, k, v, m) }""", [*ATTENTION, np.array([[0, 0, 0, 0], [1, 1, 0, 0]], bool)], [f([0, 0, 1, 2], 1, 1, 2, 2)]),

    # Corners of single ops.
    "emptyaxes_input": (13, "(float[1,2,1] x) => (float[] y) <int64[0] a = {}> { y = Squeeze(x, a) }", [f([[[1], [2]]])], [f([1, 2])]),
    "wrap_after_crop": (19, """(float[5] x) => (float[5] y) <int64[2] p = {-2,2}> { y = Pad<mode="wrap">(x, p) }""", [f(range(5))], [f([2, 3, 4, 2, 3])]),
    "pow_of_mixed_types": (17, "(float16[1] x, float[1] e) => (float16[1] y) { y = Pow(x, e) }", [np.float16([-1]), f([2049])], [np.float16([-1])]),
    "rnn_empty_row": (17, """(float[1,1,1] x, int32[1] n, float[1,1,1] h) => (float[1,1,1] yh) <float[1,1,1] w = {1}> {
        y, yh = RNN<hidden_size=1>(x, w, w, "", n, h) }""", [ones(1, 1, 1), np.int32([0]), 7 * ones(1, 1, 1)], [0 * ones(1, 1, 1)]),
    "valid_with_ceil_mode": (17, """(float[1,1,5] x) => (float[1,1,?] y) { y = MaxPool<kernel_shape=[2], strides=[2], auto_pad="VALID", ceil_mode=1>(x) }""",
        [f(range(5), 1, 1, 5)], [f([[[1, 3, 4]]])]),
    "pool_larger_than_input": (17, "(float[1,1,n] x) => (float[1,1,?] y) { y = MaxPool<kernel_shape=[2], strides=[2]>(x) }", [5 * ones(1, 1, 1)], [5 * ones(1, 1, 1)]),

    # Files that bend the spec, and ops that ONNX Runtime's tools or old exporters write.
    "norank_scalar_fed_a_vector": (14, "(float[2] x, float s) => (float[2] y) { y = Mul(x, s) }", [f([1, 2]), f([3])], [f([3, 6])]),
    "twice_scalar_initializer": (13, "(float[2] x) => (float[2] y) <float w = {2}, float w = {2}> { y = Mul(x, w) }",
        [f([1, 2])], [f([2, 4])]),
    "oldop_image_scaler": (8, "(float[1,2,1,1] x) => (float[1,2,1,1] y) { y = ImageScaler<scale=0.5, bias=[1.0,3.0]>(x) }",
        [f([2, 4], 1, 2, 1, 1)], [f([2, 5], 1, 2, 1, 1)]),
    "skip_norm_unused_outputs": (17, """(float[1,1,2] x) => (float[1,1,2] y) <float[2] g = {1,1}> {
        y, mean, inverse, sum = com.microsoft.SkipLayerNormalization(x, x, g) }""", [f([[[0, 1]]])], [f([[[-1, 1]]])]),
    "quantized_lstm": (17, """(float[2,1,1] x) => (float[2,1,1,1] y) <int8[1,1,4] w = {0,0,0,0}, float[1] s = {0.1}, int8[1] z = {0}, float[1,1,1] c = {2}> {
        y = com.microsoft.DynamicQuantizeLSTM<hidden_size=1>(x, w, w, "", "", "", c, "", s, z, s, z) }""",
        [ones(2, 1, 1)], [f(np.tanh([1, 0.5]) / 2, 2, 1, 1, 1)]),
}
