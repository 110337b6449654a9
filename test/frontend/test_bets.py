"""A call that loses a bet gets ONNX Runtime's answer, from another import of the model."""

import itertools

import numpy as np
import onnxruntime
import pytest
from onnx import parser
from small_models import assert_same, floats, ints

import rlx

YES, NO = np.array(True), np.array(False)


def counting(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def parse(graph, opset=18):
    return parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}]> m {graph}')


def check(graph, *calls, opset=18):
    """One session serves all calls, twice over. Each is the inputs in their order."""
    model = parse(graph, opset)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    theirs = onnxruntime.InferenceSession(model.SerializeToString(), options)
    ours = rlx.InferenceSession(model.SerializeToString())
    for call in calls * 2:
        feed = dict(zip((port.name for port in model.graph.input), call, strict=False))
        for actual, expected in zip(ours.run(None, feed), theirs.run(None, feed), strict=True):
            assert_same(actual, expected)
    return ours


RANK_BY_DATA = """(bool c, float[n] x) => (float[] y) <int64[1] zero = {0}> {
    y = If<then_branch = t () => (float[] p) { p = Unsqueeze(x, zero) },
           else_branch = e () => (float[] q) { q = Neg(x) }>(c) }"""
SQUEEZE = "(float[n, 1, m] x) => (float[] y) { y = Squeeze(x) }"


def test_squeeze_at_each_size():
    check(SQUEEZE, *([counting(n, 1, m)] for n, m in itertools.product([2, 1, 0], repeat=2)))


def test_a_rank_that_data_decides():
    check(
        RANK_BY_DATA, [YES, counting(2)], [NO, counting(2)], [NO, counting(3)], [YES, counting(1)]
    )


def test_no_guard_fails_for_want_of_a_bet():
    """With the first branch, the product would need n to be 2."""
    graph = """(bool c, float[n] x) => (float[] y) <int64[1] one = {1}, float[2, 1] w = {1, 2}> {
        z = If<then_branch = t () => (float[] p) { p = Identity(x) },
               else_branch = e () => (float[] q) {
                   u = Unsqueeze(x, one) q = Concat<axis=1>(u, u) }>(c)
        y = MatMul(z, w) }"""
    session = check(graph, [NO, counting(5)], [YES, counting(2)])
    with pytest.raises(rlx.InvalidError, match='node "y": the inner sizes differ'):
        session.run(None, {"c": YES, "x": counting(5)})


def test_bound_outputs_have_the_shape_of_the_case():
    session = rlx.InferenceSession(parse(RANK_BY_DATA).SerializeToString())
    for condition, expected in [(NO, -counting(2)), (YES, counting(1, 2)), (NO, -counting(2))]:
        binding, target = session.io_binding(), np.zeros_like(expected)
        binding.bind_cpu_input("c", condition)
        binding.bind_cpu_input("x", counting(2))
        binding.bind_ortvalue_output("y", rlx.OrtValue.ortvalue_from_numpy(target))
        session.run_with_iobinding(binding)
        assert_same(target, expected)


def test_a_bet_that_goes_two_ways_in_one_loop():
    graph = """(int64 n, float[m] x) => (int64[] y) <int64[1] zero = {0}, int64 two = {2}> {
        y = Loop<body = b (int64 i, bool c) => (bool d, int64 rank) {
            d = Identity(c) odd = Mod(i, two) more = Add(odd, odd) end = Unsqueeze(odd, zero)
            part = Slice(x, zero, end) squeezed = Squeeze(part) sizes = Shape(squeezed)
            rank = Size(sizes) }>(n, "") }"""
    check(graph, *([ints(n), counting(3)] for n in (1, 5, 2)))


def test_a_rank_that_grows_with_each_trip():
    graph = """(int64 n, float x) => (float[] y) <int64[1] zero = {0}> {
        y = Loop<body = b (int64 i, bool c, float[] a) => (bool d, float[] o) {
            d = Identity(c) o = Unsqueeze(a, zero) }>(n, "", x) }"""
    check(graph, *([ints(n), floats(3)] for n in (0, 1, 7, 2)))


def test_names_are_only_hints():
    graph = """(float[n, n] a, float[n] b, float["n + n"] c) => (float[] y) {
        p = ReduceSum<keepdims=1>(a) q = Concat<axis=0>(b, c) y = Add(p, q) }"""
    sizes = [((2, 2), 2, 4), ((2, 3), 2, 4), ((2, 2), 0, 1), ((1, 4), 4, 4)]
    check(graph, *([counting(*a), counting(b), counting(c)] for a, b, c in sizes))


def test_a_true_mismatch_names_its_node():
    session = check("(float[n] a, float[n] b) => (float[] y) { y = Add(a, b) }", [counting(2)] * 2)
    with pytest.raises(rlx.InvalidError, match='node "y": the shapes do not broadcast'):
        session.run(None, {"a": counting(2), "b": counting(3)})


def test_inputs_without_a_shape():
    graph = "(float[] a, float[2] b) => (float[] y) { y = Mul(a, b) }"
    session = check(graph, *([counting(*a), counting(2)] for a in [(2,), (3, 1), (), (3, 1, 2)]))
    assert session.get_inputs()[0].shape == []


def test_a_list_of_any_length():
    graph = "(float[6] x, int64[n] s) => (float[] y) { y = Reshape(x, s) }"
    check(graph, *([counting(6), ints(s)] for s in ([6], [2, 3], [3, 2], [1, -1, 2])))


def test_a_default_that_shapes_the_graph_can_be_fed():
    graph = "(float[6] x, int64[n] s) => (float[] y) <int64[2] s = {2, 3}> { y = Reshape(x, s) }"
    session = check(graph, [counting(6)], [counting(6), ints([3, 2])], [counting(6), ints([6])])
    assert session.get_overridable_initializers() == [rlx.NodeArg("s", "tensor(int64)", ["n"])]


@pytest.mark.parametrize(
    ("to", "offset"),
    [("INT32", 2**31 - 3), ("UINT32", -3), ("FLOAT", 2**24 - 1), ("DOUBLE", 2**53)],
)
def test_casts_of_sizes_wrap_and_round(to, offset):
    number = getattr(parser.onnx.TensorProto, to)
    graph = f"""(float[n] x) => (int64[1] y) <int64[1] c = {{{offset}}}> {{
        s = Shape(x) d = Add(s, c) a = Cast<to={number}>(d) y = Cast<to=7>(a) }}"""
    check(graph, *([counting(n)] for n in range(6)))


def test_a_computed_size_may_be_0_or_minus_1():
    graph = """(float[2, 3] x, float[n] e) => (float[] y)
        <int64[1] one = {1}, int64[1] three = {3}> {
        s = Shape(e) d = Sub(s, one) t = Concat<axis=0>(d, three) y = Reshape(x, t) }"""
    check(graph, *([counting(2, 3), counting(n)] for n in (3, 1, 0)))


def test_an_empty_part_joins_any_other():
    graph = "(float[n, m] a, float[k, 2] b) => (float[] y) { y = Concat<axis=0>(a, b) }"
    check(graph, [counting(1, 2), counting(3, 2)], [counting(0, 5), counting(3, 2)])


@pytest.mark.parametrize("op", ["MaxPool", "AveragePool", "LpPool"])
def test_a_pool_longer_than_its_input(op):
    graph = f"(float[1, 2, n] x) => (float[] y) {{ y = {op}<kernel_shape=[4], strides=[2]>(x) }}"
    check(graph, *([counting(1, 2, n)] for n in (6, 3, 2)))


@pytest.mark.parametrize("axis", [0, 1])
def test_a_ragged_sequence_is_cut_mapped_and_joined(axis):
    graph = f"""(float[a, b] x, int64[n] lengths, int64 p) => (float[] y, float[] part) {{
        parts = SplitToSequence<axis={axis}>(x, lengths) part = SequenceAt(parts, p)
        more = SequenceInsert(parts, x, p)
        twice = SequenceMap<body = m (float[] e) => (float[] o) {{
            o = Concat<axis={axis}>(e, e) }}>(more)
        y = ConcatFromSequence<axis={axis}>(twice) }}"""
    calls = [([1, 0, 3], -1), ([4], 0), ([2, 1, 1], 1)]
    check(graph, *([counting(4, 4), ints(lengths), ints(p)] for lengths, p in calls))


def test_a_loop_appends_in_some_of_its_trips():
    graph = """(float[n] x) => (float[] y) <float zero = {0}> {
        none = SequenceEmpty() n = Size(x)
        kept = Loop<body = b (int64 i, bool c, seq(float[]) s) => (bool d, seq(float[]) o) {
            d = Identity(c) v = Gather(x, i) good = Greater(v, zero)
            o = If<then_branch = t () => (seq(float[]) p) { p = SequenceInsert(s, v) },
                   else_branch = e () => (seq(float[]) q) { q = Identity(s) }>(good) }>(n, "", none)
        y = ConcatFromSequence<axis=0, new_axis=1>(kept) }"""
    check(graph, [floats([1, -2, 3])], [floats([-1, -2, 3, 4] * 50)])


def test_scan_with_sequence_lengths():
    graph = """(int64[2] lengths, float[2, 1] s, float[2, 3, 1] x) => (float[] last, float[] y) {
        last, y = Scan<num_scan_inputs=1, directions=[1],
            body = b (float[1] a, float[1] e) => (float[1] t, float[1] o) {
                t = Add(a, e) o = Identity(t) }>(lengths, s, x) }"""
    check(graph, [ints([3, 2]), counting(2, 1), counting(2, 3, 1)], opset=8)


def test_long_formulas_get_names():
    blocks = " ".join(
        f"""s{k} = Shape(x{k}) h{k} = Div(s{k}, three) e{k} = Sub(s{k}, h{k})
            x{k + 1} = Slice(x{k}, one, e{k})"""
        for k in range(14)
    )
    graph = f"""(float[n] x0) => (float[] x14)
        <int64[1] one = {{1}}, int64[1] three = {{3}}> {{{blocks}}}"""
    check(graph, *([counting(n)] for n in (5000, 7, 0)))


def test_what_cannot_import_again_names_its_bet(rlx):
    rlx.convert(parse(SQUEEZE), "-o", "m.rlx")
    bet = 'node "y": the code bets that n is not 1, as a Squeeze has no axes'
    assert bet in rlx.error("m.rlx", x=counting(1, 1, 2))
    assert bet in rlx.call("inspect", parse(SQUEEZE)).stdout
    assert bet in rlx.call("compile", parse(SQUEEZE), "-o", "m.so").stderr
    assert bet in rlx.error("m.so", x=counting(1, 1, 2))
    assert bet not in rlx.call("compile", parse(SQUEEZE), "-o", "m.so", "--dim", "n=1").stderr
    assert_same(*rlx.run("m.so", x=counting(1, 1, 2)), counting(2))


def test_inspect_lists_each_kind_of_bet(rlx):
    graph = """(float[n] a, float[n] b, float[m] c, float w) => (float[] y) <float w = {2}> {
        p = Add(a, b) q = Mul(p, w) y = Add(q, c) }"""
    listed = rlx.call("inspect", parse(graph)).stdout.partition("cannot take back:\n")[2]
    assert "the 2 axes that are named 'n' have one size" in listed
    assert "input 'w' keeps its default" in listed
    assert 'node "y": the code bets that n equals m' in listed


def test_the_usual_outcome_may_leave_nothing_valid():
    """The cast wraps unless n is below 3, and only with n of 3 is there anything to join."""
    graph = """(float[n] x) => (float[] y) <int64[1] far = {2147483645}, int64[1] three = {3}> {
        s = Shape(x) sum = Add(s, far) narrow = Cast<to=6>(sum) wide = Cast<to=7>(narrow)
        is = Equal(s, three) go = Squeeze(is) size = Abs(wide) few = Min(size, three)
        trips = Squeeze(few) none = SequenceEmpty()
        all = Loop(trips, go, none) <body = b (int64 i, bool c, seq(float[]) some)
            => (bool d, seq(float[]) more) { d = Identity(c) more = SequenceInsert(some, x) }>
        y = ConcatFromSequence<axis=0>(all) }"""
    check(graph, [counting(3)])
