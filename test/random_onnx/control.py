"""Steps that add an If, a Loop, a Scan or a sequence."""

import contextlib

import numpy as np
import sizes
from drafts import BOOL, F32, I64, Draft, NoFit, Tensor
from onnx import TensorProto, helper
from steps import STEPS

MAX_DEPTH = 2


def grow(d, count):
    for _ in range(count):
        choices = CONTROL if d.depth < MAX_DEPTH and d.random.random() < 0.25 else STEPS
        with contextlib.suppress(NoFit):
            d.random.choice(choices)(d)


def result_of(body, steps=2):
    """A body's outputs must be its own values."""
    grow(body, body.random.randint(1, steps))
    x = body.pick()
    return body.keep(body.op("Identity", x), x)


def covering(d, a, b):
    shape = None
    if a.rank is not None and a.rank == b.rank:
        shape = tuple(p if p == q else d.fresh("d") for p, q in zip(a.shape, b.shape, strict=True))
    return Tensor("", F32, shape, a.is_exact and b.is_exact)


def choose(d, condition, build_then, build_else):
    bodies = [Draft(d.random, d), Draft(d.random, d)]
    results = [build(body) for build, body in zip([build_then, build_else], bodies, strict=True)]
    then, otherwise = (b.as_graph([], [r.declared()]) for b, r in zip(bodies, results, strict=True))
    y = d.op("If", condition, then_branch=then, else_branch=otherwise)
    d.keep(y, covering(d, *results))


def branched(d):
    choose(d, sizes.condition(d), result_of, result_of)


def pad_or_cut(d):
    """Each branch is valid only where it is taken."""
    x = d.pick(least_rank=1)
    axis, wanted = d.axis_of(x), d.random.randint(1, 4)
    missing = d.op("Sub", [wanted], sizes.size_of(d, x, axis))

    def pad(body):
        length = body.op("Shape", body.op("ConstantOfShape", missing))
        y = body.op("Pad", x, body.op("Concat", [0], length, axis=0), "", [axis])
        return body.keep(y, x, shape=d.resized(x, axis, wanted))

    def cut(body):
        y = body.op("Slice", x, [0], [wanted], [axis])
        return body.keep(y, x, shape=d.resized(x, axis, wanted))

    choose(d, d.op("Greater", missing, [0]), pad, cut)


def squeeze_if_one(d):
    """As PyTorch exports x.squeeze(axis)."""
    x = d.pick(least_rank=1)
    axis = d.axis_of(x)
    choose(
        d,
        d.op("Equal", sizes.size_of(d, x, axis), [1]),
        lambda body: body.keep(body.op("Squeeze", x, [axis]), x, shape=None),
        lambda body: body.keep(body.op("Identity", x), x),
    )


def loop_of(d, body, initial, carried, results, stacked=0):
    """`carried` and `results` are declarations, without the condition's."""
    number, going = Tensor(d.fresh(), I64, ()), Tensor(d.fresh(), BOOL, ())
    inputs = [helper.make_tensor_value_info(number.name, TensorProto.INT64, [])]
    inputs.append(helper.make_tensor_value_info(going.name, TensorProto.BOOL, []))
    body.keep(body.op("Cast", number, to=TensorProto.FLOAT), Tensor("", F32, ()))
    outputs = results(number)
    breaks = d.random.random() < 0.3
    proceed = sizes.scalar(body, sizes.condition(body)) if breaks else body.op("Identity", going)
    graph = body.as_graph([*inputs, carried], [Tensor(proceed, BOOL, ()).declared(), *outputs])
    trips = sizes.scalar(d, d.op("Min", sizes.integer(d, 1), [3]))
    if stacked:
        # With no trip, ONNX Runtime's shapes for a stack depend on what it could infer.
        trips, start = d.op("Max", trips, I64.type(1)), np.array(True)
    else:
        start = d.random.choice(["", np.array(True), sizes.scalar(d, sizes.condition(d))])
    return d.op("Loop", trips, start, initial, body=graph, outputs=1 + stacked)


def looped(d):
    x, body = d.pick(exact=True), Draft(d.random, d)
    # Unless it is flattened, the carried value may change its rank.
    is_flat = d.random.random() < 0.7
    carried = body.keep(d.fresh(), x, shape=(d.fresh("d"),) if is_flat else None)
    stacks = d.random.random() < 0.3

    def results(_):
        body.tensors.append(carried)
        grow(body, d.random.randint(1, 3))
        y = body.pick(exact=True)
        # The cut keeps it from growing without bound.
        flat = body.op("Slice", body.op("Reshape", y, [-1]), [0], [12])
        total = body.small(body.op("ReduceSum", y, keepdims=0))
        names = [flat if is_flat else body.op("Identity", y), *[total] * stacks]
        return [Tensor(name, F32, None).declared() for name in names]

    initial = d.op("Reshape", x, [-1]) if is_flat else x
    made = loop_of(d, body, initial, carried.declared(), results, stacks)
    if stacks:
        d.keep(made[1], x, shape=(d.fresh("d"),))
    d.keep(made[0] if stacks else made, x, shape=(d.fresh("d"),) if is_flat else None)


def scanned(d):
    x, body = d.pick(least_rank=1, exact=True), Draft(d.random, d)
    axis = d.axis_of(x)
    entry = body.keep(d.fresh(), x, shape=x.shape[:axis] + x.shape[axis + 1 :])
    state = Tensor(d.fresh(), F32, entry.shape)
    total = body.keep(body.small(body.op("Add", state, entry)), entry)
    y = result_of(body)
    graph = body.as_graph([state.declared(), entry.declared()], [total.declared(), y.declared()])
    # The extra entry gives the scan a trip.
    longer = d.op("Pad", x, [0, 1], "", [axis])
    last, stack = d.op(
        "Scan",
        d.small(d.op("ReduceSum", longer, [axis], keepdims=0)),
        longer,
        body=graph,
        num_scan_inputs=1,
        scan_input_axes=[axis],
        scan_input_directions=[d.random.randint(0, 1)],
        outputs=2,
    )
    d.keep(last, entry)
    d.keep(stack, y, shape=None if y.shape is None else (d.fresh("d"), *y.shape))


def sequence_declared(name):
    return helper.make_tensor_sequence_value_info(name, TensorProto.FLOAT, None)


def collected(d):
    """A loop gathers vectors of any lengths."""
    x, body, carried = d.pick(exact=True), Draft(d.random, d), d.fresh()

    def results(_):
        grow(body, d.random.randint(1, 2))
        if d.random.random() < 0.3:
            last = body.op("SequenceAt", carried, I64.type(-1))
            body.keep(last, Tensor("", F32, (d.fresh("d"),)))
        part = body.op("Reshape", body.pick(exact=True), [-1])
        place = [I64.type(0)] * (d.random.random() < 0.2)
        return [sequence_declared(body.op("SequenceInsert", carried, part, *place))]

    first = d.op("SequenceConstruct", d.op("Reshape", x, [-1]))
    initial = first if d.random.random() < 0.6 else d.op("SequenceEmpty")
    parts = loop_of(d, body, initial, sequence_declared(carried), results)
    d.keep(d.op("ConcatFromSequence", parts, axis=0), x, shape=(d.fresh("d"),))


def cut_into_a_sequence(d):
    x = d.pick(least_rank=1)
    axis = d.axis_of(x)
    parts = d.op("SplitToSequence", x, I64.type(d.random.randint(1, 3)), axis=axis)
    place = sizes.scalar(d, d.op("Sub", sizes.count(d, 1), [1]))
    match d.random.choice(["at", "erase", "map"]):
        case "at":
            return d.keep(d.op("SequenceAt", parts, place), x, shape=d.resized(x, axis))
        case "erase":
            parts = d.op("SequenceErase", parts, place)
        case "map":
            body, part = Draft(d.random, d), Tensor(d.fresh(), F32, None)
            rest = Tensor(body.op("Slice", part, [1], [9], [axis]), F32, None)
            parts = d.op(
                "SequenceMap", parts, body=body.as_graph([part.declared()], [rest.declared()])
            )
    d.keep(d.op("ConcatFromSequence", parts, axis=axis), x, shape=d.resized(x, axis))


CONTROL = [
    branched,
    branched,
    pad_or_cut,
    squeeze_if_one,
    looped,
    looped,
    scanned,
    collected,
    cut_into_a_sequence,
]
