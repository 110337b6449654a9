"""If, Loop and Scan, sequences inside a graph, and local functions."""

import re

import numpy as np
import onnx.parser
import pytest
from onnx import helper, numpy_helper
from small_models import assert_same, floats, ints, model

YES, NO = np.array(True), np.array(False)
ONE, TWO = floats(1), floats(2)


def branches(outputs, condition, then, otherwise):
    """An If. Each branch computes `r`."""
    return f"""{outputs} = If({condition}) <
        then_branch = t () => (r) {{ {then} }}, else_branch = e () => (r) {{ {otherwise} }}>"""


def check(engine, graph, expected, **feed):
    for actual, wanted in zip(engine.run(graph, **feed), expected, strict=True):
        assert_same(actual, wanted)


def test_a_value_that_only_a_branch_reads_survives(engine):
    body = "hidden = Neg(x) " + branches("y", "c", "r = Add(hidden, one)", "r = Identity(x)")
    graph = model("bool c, float[2] x", body, one=ONE)
    check(engine, graph, [floats([0, -1])], c=YES, x=floats([1, 2]))
    check(engine, graph, [floats([1, 2])], c=NO, x=floats([1, 2]))


def test_a_branch_may_read_a_node_that_comes_later(rlx):
    body = branches("y", "c", "r = Identity(late)", "r = Identity(x)") + " late = Neg(x)"
    check(rlx, model("bool c, float x", body), [-ONE], c=YES, x=ONE)


def test_branches_of_different_sizes(engine):
    body = branches("z", "c", "r = Concat<axis=0>(x, x)", "r = Identity(x)")
    graph = model("bool c, float[n] x", f"first = Neg(x) {body} y = Concat<axis=0>(first, z)")
    check(engine, graph, [floats([-1, -2, 1, 2, 1, 2])], c=YES, x=floats([1, 2]))
    check(engine, graph, [floats([-1, -2, 1, 2])], c=NO, x=floats([1, 2]))


@pytest.mark.parametrize("pins", [[], ["--dim", "n=3"]])
def test_a_branch_that_does_not_run_need_not_fit(rlx, pins):
    rlx.flags = pins
    body = branches("y", "c", "r = Add(x, pair)", "r = Neg(x)")
    graph = model("bool c, float[n] x", body, pair=floats([10, 20]))
    check(rlx, graph, [floats([-1, -2, -3])], c=NO, x=floats([1, 2, 3]))
    assert "do not broadcast" in rlx.error(graph, c=YES, x=floats([1, 2, 3]))


def test_a_size_stretches_inside_a_branch(engine):
    body = branches("y", "c", "r = Add(a, b)", "r = Neg(a)")
    graph = model("bool c, float[n] a, float[m] b", body)
    check(engine, graph, [floats([11, 21])], c=YES, a=floats([1]), b=floats([10, 20]))


def test_a_known_condition_picks_its_branch(rlx):
    graph = model("float x", branches("y", "c", "r = Neg(x)", "r = NoSuchOp(x)"), c=YES)
    assert "rlx.if" not in rlx.convert(graph)
    check(rlx, graph, [-ONE], x=ONE)


def test_an_invalid_branch_fails_only_when_it_is_taken(rlx):
    body = branches("y", "c", "r = Add(x, pair)", "r = Neg(x)")
    graph = model("bool c, float[3] x", body, pair=floats([10, 20]))
    check(rlx, graph, [floats([-1, -2, -3])], c=NO, x=floats([1, 2, 3]))
    assert "do not broadcast" in rlx.error(graph, c=YES, x=floats([1, 2, 3]))


def test_of_two_ranks_the_one_that_the_rest_can_take_is_kept(engine):
    body = branches("z", "c", "r = Unsqueeze(x, zero)", "r = Neg(x)") + " y = Concat<axis=0>(z, x)"
    graph = model("bool c, float[1] x", body, zero=ints([0]))
    check(engine, graph, [floats([-1, 1])], c=NO, x=floats([1]))
    assert "the ranks differ: [1, 1] and [1]" in engine.error(graph, c=YES, x=floats([1]))


@pytest.mark.parametrize(("trips", "taken"), [(-1, 0), (0, 0), (2, 2), (100, 4)])
def test_a_loop_ends_by_count_or_condition(engine, trips, taken):
    body = """y, all = Loop(n, go, x) <body = b (i, c, v) => (more, next, v) {
                  next = Mul(v, two) more = Less(next, limit) }>"""
    graph = model("int64 n, float x", body, "y all", go=YES, two=TWO, limit=floats(10))
    check(engine, graph, [TWO**taken, floats(2 ** np.arange(taken))], n=ints(trips), x=ONE)


def test_carried_values_change_size_and_trade_places(engine):
    body = """p, q = Loop(n, "", x, z) <body = b (i, c, u, v) => (c, v, w) {
                  w = Concat<axis=0>(u, v) }>"""
    p, q = floats([1]), floats([2, 3])
    feed = {"n": ints(15), "x": p, "z": q}
    for _ in range(15):
        p, q = q, np.concatenate([p, q])
    check(engine, model("int64 n, float[1] x, float[2] z", body, "p q"), [p, q], **feed)


def test_a_stack_of_unknown_height_keeps_its_rows_as_it_grows(rlx):
    body = """y = Loop(n, "") <body = b (i, c) => (c, row) { row = Add(i, x) }>"""
    x = np.arange(100)
    expected = np.arange(1000)[:, None] + x
    check(rlx, model("int64 n, int64[100] x", body), [expected], n=ints(1000), x=x)


def test_rows_of_different_sizes_do_not_stack(engine):
    body = """y = Loop(n, "") <body = b (i, c) => (c, row) { row = Range(zero, i, one) }>"""
    graph = model("int64 n", body, zero=ints(0), one=ints(1))
    assert 'node "y": the values that the loop stacks' in engine.error(graph, n=ints(3))


def test_a_loop_without_an_end_is_refused(rlx):
    body = """y = Loop("", "", x) <body = b (i, c, v) => (c, v) { unused = Neg(v) }>"""
    assert "never ends" in rlx.error(model("float x", body), x=ONE)


def test_nested_bodies_read_outer_weights(engine):
    step = branches("next", "flag", "r = MatMul(v, w)", "r = Neg(v)")
    body = f"""y = Loop(n, "", x) <body = b (i, c, v) => (c, next) {{
                   flag = Gather(flags, i) {step} }}>"""
    w, x = floats(np.arange(400).reshape(20, 20) % 7 / 50), floats(np.arange(20))[None]
    graph = model("int64 n, bool[3] flags, float[1,20] x", body, w=w)
    check(engine, graph, [-x @ w @ w], n=ints(3), flags=np.array([True, False, True]), x=x)


def test_a_body_reads_a_default_unless_it_is_fed(engine):
    body = """y = Loop(n, "", x) <body = b (i, c, v) => (c, next) { next = Mul(v, w) }>"""
    graph = model("int64 n, float x, float w", body, w=TWO)
    check(engine, graph, [floats(8)], n=ints(3), x=ONE)
    check(engine, graph, [floats(27)], n=ints(3), x=ONE, w=floats(3))


@pytest.mark.parametrize("form", ["mlir", "rlx", "json"])
def test_bodies_are_saved(rlx, form):
    body = """y = Loop(n, "", x) <body = b (i, c, v) => (c, w) { w = Concat<axis=0>(v, x) }>"""
    rlx.convert(model("int64 n, float[1] x", body), "-o", f"saved.{form}")
    check(rlx, f"saved.{form}", [floats([1, 1, 1])], n=ints(2), x=floats([1]))


@pytest.mark.parametrize("length", [0, 3])
def test_scan_follows_axes_and_directions(engine, length):
    body = """total, y = Scan<num_scan_inputs=1, scan_input_axes=[-1], scan_input_directions=[1],
                  scan_output_axes=[1], scan_output_directions=[1],
                  body = b (s, e) => (t, t) { t = Add(s, e) }>(start, x)"""
    x = floats(np.arange(2 * length).reshape(2, length))
    graph = model("float[2,n] x", body, "total y", start=floats([0, 0]))
    check(engine, graph, [x.sum(1), x[:, ::-1].cumsum(1)[:, ::-1]], x=x)


APPEND = """none = SequenceEmpty() parts = SplitToSequence<keepdims=0>(x) n = SequenceLength(parts)
    all = Loop(n, go, none) <body = b (i, c, list) => (c, longer) {
        part = SequenceAt(parts, i) twice = Mul(part, two) longer = SequenceInsert(list, twice) }>
    y = ConcatFromSequence<axis=1, new_axis=1>(all)"""
MAP = """parts = SplitToSequence<keepdims=0>(x)
    all = SequenceMap(parts, two) <body = b (part, by) => (twice) { twice = Mul(part, by) }>
    y = ConcatFromSequence<axis=1, new_axis=1>(all)"""


@pytest.mark.parametrize("rows", ["3", "rows"])
@pytest.mark.parametrize("body", [APPEND, MAP], ids=["loop", "map"])
def test_a_sequence_is_mapped(engine, body, rows):
    x = floats([[1, 2], [3, 4], [5, 6]])
    check(engine, model(f"float[{rows},2] x", body, go=YES, two=TWO), [2 * x.T], x=x)


def test_a_position_in_a_sequence_arrives_at_run_time(engine):
    body = """s = SequenceConstruct(x, x) z = Neg(x) t = SequenceInsert(s, z, p)
              y = ConcatFromSequence<axis=0>(t)"""
    graph = model("float[1] x, int64 p", body)
    check(engine, graph, [floats([1, -1, 1])], x=floats([1]), p=ints(-1))
    assert "past the sequence" in engine.error(graph, x=floats([1]), p=ints(3))


def test_a_row_is_not_picked_before_its_position_is_known(engine):
    body = "z = Neg(x) rows = SplitToSequence(z) y = SequenceAt(rows, p)"
    x = floats([[1, 2], [3, 4]])
    check(engine, model("float[n,2] x, int64 p", body), [-x[1:]], x=x, p=ints(1))


def with_functions(body, *functions):
    graph = model("float x", body)
    header = '<domain: "local", opset_import: ["": 18, "local": 1]>'
    graph.functions.extend(onnx.parser.parse_function(header + text) for text in functions)
    return graph


def test_functions_have_defaults_and_overloads(rlx):
    scale = """Scale <by: float = 2.0> (a) => (b) {
                   k = Constant<value_float: float = @by>() b = Mul(a, k) }"""
    body = "p = local.Scale(x) q = local.Scale<by=5.0>(p) y = local.Scale(q)"
    graph = with_functions(body, scale, "Scale (a) => (b) { b = Neg(a) }")
    graph.functions[1].overload = graph.graph.node[2].overload = "negate"
    check(rlx, graph, [floats(-10)], x=ONE)


def test_a_function_that_calls_itself_is_refused(rlx):
    graph = with_functions("y = local.F(x)", "F (a) => (c) { b = local.F(a) c = local.F(a) }")
    assert "nest more than 64 deep" in rlx.error(graph, x=ONE)


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_sparse_initializers(rlx, indices):
    graph = model("float x", "y = Add(x, w)")
    parts = numpy_helper.from_array(floats([7, 8]), "w"), numpy_helper.from_array(ints(indices))
    graph.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, [2, 3]))
    check(rlx, graph, [floats([[1, 8, 1], [1, 1, 9]])], x=ONE)


def test_a_loop_does_not_carry_what_it_leaves_unchanged(rlx):
    body = """u, y = Loop(n, , w, x) <body = trip (int64 i, bool c, float[] m, float[] h)
        => (bool d, float[] same, float[] next) {
        d = Identity(c) same = Identity(m) next = MatMul(h, m) }>"""
    w = floats([[1, 1], [0, 2]])
    graph = model("int64 n, float[1, 2] x", body, "u y", w=w)
    check(rlx, graph, [w, floats([[1, 15]])], n=ints(3), x=floats([[1, 1]]))
    assert re.search(r"carrying 1\b", rlx.call("convert", graph).stdout)


@pytest.mark.parametrize("trips", [0, 1, 4])
def test_a_loop_appends_the_products_of_its_steps(engine, trips):
    body = """y, z, last = Loop(n, , start, start, zero) <body = trip (int64 i, bool c,
        float[] all, float[] more, int64 j) => (bool d, float[] next, float[] twice, int64 k) {
        d = Identity(c) k = Add(j, one) step = Gather(x, j) part = MatMul(step, w)
        next = Concat<axis=0>(all, part) twice = Concat<axis=0>(more, step, part) }>"""
    x, w = floats(range(30)).reshape(5, 2, 3), floats(range(9)).reshape(3, 3)
    inputs = "int64 n, float[t,2,3] x, float[1,3] start"
    looping = model(inputs, body, "y z", w=w, zero=ints(0), one=ints(1))
    y, z = engine.run(looping, n=ints(trips), x=x, start=x[0, :1])
    assert_same(y, np.vstack([x[0, :1], *(x[:trips] @ w)]))
    assert_same(z, np.vstack([x[0, :1], *(np.vstack([s, s @ w]) for s in x[:trips])]))
