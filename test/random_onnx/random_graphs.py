"""Runs seeded random ONNX graphs in rlx and in ONNX Runtime, each at several sizes.

Usage: random_graphs.py FIRST COUNT, or random_graphs.py SEED to print one graph and its faults.
"""

import argparse
import collections
import multiprocessing
import os
import random
import warnings

import numpy as np
import onnx
import onnxruntime
from control import grow
from drafts import F32, Draft, Tensor
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator

import rlx

# Each run draws the sizes from one of these.
SIZES = [[2, 3, 4, 5, 6], [1, 1, 3, 5], [0, 1, 2, 4]]
SECONDS_PER_GRAPH = 120


def make_model(seed):
    d = Draft(random.Random(seed))
    inputs = []
    for _ in range(d.random.randint(1, 3)):
        shape = tuple(d.random.choice([1, 2, 3, *"aabbc"]) for _ in range(d.random.randint(1, 3)))
        x = d.keep(d.fresh("x"), Tensor("", F32, shape))
        inputs.append(helper.make_tensor_value_info(x.name, TensorProto.FLOAT, shape))
    grow(d, d.random.randint(2, 6))
    outputs = [Tensor(d.op("Identity", x), x.dtype, None).declared() for x in d.tensors[-3:]]
    opsets = [helper.make_opsetid("", 19)]
    return helper.make_model(d.as_graph(inputs, outputs), opset_imports=opsets, ir_version=9)


def make_feeds(model, seed):
    r, values = random.Random(seed), np.random.default_rng(seed)
    for choices in SIZES:
        named = {name: r.choice(choices) for name in "abc"}
        # A name is only a hint.
        strays = r.random() < 0.1
        feed = {}
        for port in model.graph.input:
            shape = [
                size.dim_value or (r.choice(choices) if strays else named[size.dim_param])
                for size in port.type.tensor_type.shape.dim
            ]
            feed[port.name] = values.integers(-3, 4, shape).astype(F32)
        yield feed


def open_session(runtime, model, is_optimized):
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    if not is_optimized:
        options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return runtime.InferenceSession(model.SerializeToString(), options)


def attempt(action, *arguments):
    try:
        return action(*arguments)
    except Exception as error:
        return error


def agree(actual, expected):
    return not isinstance(expected, Exception) and all(
        np.shape(a) == np.shape(b) and np.allclose(a, b, rtol=1e-4, atol=1e-4, equal_nan=True)
        for a, b in zip(actual, expected, strict=True)
    )


def by_reference(model, feed):
    with warnings.catch_warnings(action="ignore"):
        return attempt(lambda: ReferenceEvaluator(model).run(None, feed))


def judge(model, feed, ours, theirs, tally):
    """Gives a fault, or None."""
    if isinstance(ours, rlx.InternalError) or (
        isinstance(ours, Exception) and not isinstance(ours, rlx.Error)
    ):
        return f"internal error: {ours}"
    if isinstance(theirs, Exception):
        tally["runs that ONNX Runtime refuses"] += 1
        if "out of data bounds" in str(theirs) and not isinstance(ours, Exception):
            return "an index out of range passes"
        return None
    if isinstance(ours, Exception):
        return f"refusal: {ours}"
    if not agree(ours, theirs):
        if not agree(ours, by_reference(model, feed)):
            return f"mismatch: {ours} and {theirs}"
        tally["runs in which onnx.reference sides with rlx"] += 1
    tally["runs compared"] += 1
    for array in ours:
        tally["elements"] += array.size
        tally["elements compared"] += int(np.isfinite(array).sum())
    return None


def check(seed, in_rlx=None):
    """Gives the counts of what was compared, and the faults. Odd seeds are optimized."""
    model, tally = make_model(seed), collections.Counter(graphs=1)
    peer = attempt(open_session, onnxruntime, model, False)
    if isinstance(peer, Exception):
        return tally + collections.Counter({"graphs that ONNX Runtime refuses": 1}), []
    feeds = list(make_feeds(model, seed))
    expected = [attempt(peer.run, None, feed) for feed in feeds]
    if in_rlx:
        in_rlx()
    session, faults = attempt(open_session, rlx, model, seed % 2), []
    for feed, theirs in zip(feeds, expected, strict=True):
        ours = session if isinstance(session, Exception) else attempt(session.run, None, feed)
        if fault := judge(model, feed, ours, theirs, tally):
            shapes = {name: array.shape for name, array in feed.items()}
            faults.append(f"seed {seed}, {shapes}: {fault}")
    return tally, faults


def work(seeds, pipe):
    for seed in seeds:
        pipe.send(check(seed, lambda: pipe.send(None)))


def check_apart(seeds):
    """In a process that is started again after each crash or hang, of either runtime."""
    total, faults = collections.Counter(), []
    seeds = list(seeds)
    while seeds:
        ours, theirs = multiprocessing.Pipe(duplex=False)
        if (child := os.fork()) == 0:
            work(seeds, theirs)
            os._exit(0)
        theirs.close()
        is_in_rlx = False
        while seeds and ours.poll(SECONDS_PER_GRAPH):
            if isinstance(message := attempt(ours.recv), EOFError):
                break
            is_in_rlx = message is None
            if message:
                seeds.pop(0)
                total += message[0]
                faults += message[1]
        os.kill(child, 9)
        os.waitpid(child, 0)
        if seeds:
            seed = seeds.pop(0)
            total.update(["graphs", *["graphs that crash ONNX Runtime"] * (not is_in_rlx)])
            faults += [f"seed {seed}: crash or hang"] * is_in_rlx
    return total, faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("count", type=int, nargs="?")
    arguments = parser.parse_args()
    os.environ["RLX_CACHE_MB"] = "0"
    if arguments.count is None:
        print(onnx.printer.to_text(make_model(arguments.first)))
    seeds = range(arguments.first, arguments.first + (arguments.count or 1))
    total, found = collections.Counter(), 0
    with multiprocessing.Pool() as pool:
        batches = [seeds[start : start + 50] for start in range(0, len(seeds), 50)]
        for tally, faults in pool.imap_unordered(check_apart, batches):
            total += tally
            found += len(faults)
            print(*faults, sep="\n", end="\n" * bool(faults), flush=True)
    for name, count in sorted(total.items()):
        print(f"{count:9d} {name}")
    runs = total["graphs"] * len(SIZES)
    print(f"{total['runs compared'] / runs:.1%} of the runs were compared, and in those", end=" ")
    print(f"{total['elements compared'] / max(total['elements'], 1):.2%} of the elements")
    print(f"{found} fault(s)")
    return found > 0


if __name__ == "__main__":
    raise SystemExit(main())
