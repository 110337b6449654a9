"""Compares rlx with ONNX Runtime on the exported models: one compile, then each listed size.

An error is the largest difference in an output, as a share of that output's largest value.
A decoder must also choose the same tokens, and a voice detector follow the same speech.

In a copy with int8 or f16 activations, one value that rounds the other way changes many after it.
There the error is a root mean square, and its limit is 1.5 times ONNX Runtime's own error against
the fp32 original. rlx's error against the original has the same limit.

The exit status is 1 if any check fails.
"""

import argparse
import sys
from collections.abc import Iterator

import numpy as np
import onnxruntime

import model_zoo
import rlx
import round_trip
import runners
import silero
from model_zoo import Model

DECODED_TOKENS = 50
COARSE_MARGIN = 1.5


def check(model: Model, args: argparse.Namespace) -> Iterator[tuple[bool, str, str]]:
    """For each check, whether it passed, what it was and what it found."""
    path = model.path(args.models)
    ours = runners.open_session(rlx, path, args.threads, optimize=args.level > 0)
    # Its optimizer would round the activations of a blocked DequantizeLinear's MatMul to int8.
    theirs = runners.open_session(
        onnxruntime, path, args.threads, optimize=model.conversion != "q4_qdq"
    )
    for sizes in model.sizes:
        feed = model.inputs(sizes)
        expected = theirs.run(None, feed)
        try:
            error = model_zoo.relative_error(ours.run(None, feed), expected)
            ok, detail = error <= model.tolerance, f"{error:.1e} (limit {model.tolerance:.0e})"
        except (rlx.Error, ValueError) as failure:
            ok, detail = False, str(failure)
        yield ok, model_zoo.describe(sizes), detail
    if model.decodes:
        found, wanted = (runners.decode_greedily(s, DECODED_TOKENS) for s in (ours, theirs))
        same = sum(a == b for a, b in zip(found, wanted, strict=True))
        yield found == wanted, "greedy decoding", f"{same} of {DECODED_TOKENS} tokens agree"
    if model.detects_voice:
        audio = np.load(model.speech_path(args.models))
        heard, right = (silero.listen(session, audio) for session in (ours, theirs))
        error = model_zoo.relative_error([heard], [right])
        detail = f"{error:.1e}; speech in {np.sum(heard > 0.5)} of {heard.size} chunks"
        yield error <= model.tolerance, "a spoken sentence", detail


def check_coarse(model: Model, args: argparse.Namespace) -> Iterator[tuple[bool, str, str]]:
    """The same for a copy that rounds its activations."""
    path = model.path(args.models)
    sessions = [
        runners.open_session(rlx, path, args.threads, optimize=args.level > 0),
        runners.open_session(onnxruntime, path, args.threads),
        runners.open_session(onnxruntime, model.original.path(args.models), args.threads),
    ]
    for sizes in model.sizes:
        ours, theirs, exact = (session.run(None, model.inputs(sizes)) for session in sessions)
        apart, error = (model_zoo.rms_error(ours, other) for other in (theirs, exact))
        limit = COARSE_MARGIN * model_zoo.rms_error(theirs, exact)
        detail = f"{apart:.1e}, and {error:.1e} from fp32 (limit {limit:.1e})"
        yield max(apart, error) <= limit, model_zoo.describe(sizes), detail


def check_saved(model: Model, args: argparse.Namespace) -> Iterator[tuple[bool, str, str]]:
    """The same for a trip through the saved forms, which must change no bit of an output."""
    graph = rlx.Graph.load(model.path(args.models))
    sessions = [
        runners.open_session(rlx, source, args.threads, optimize=args.level > 0)
        for source in (graph, round_trip.through_all_forms(graph))
    ]
    for sizes in model.sizes:
        feed = model.inputs(sizes)
        before, after = ([y.tobytes() for y in session.run(None, feed)] for session in sessions)
        yield before == after, model_zoo.describe(sizes), graph.hash()[:16]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    model_zoo.add_names_argument(parser)
    runners.add_models_argument(parser)
    parser.add_argument("-O", dest="level", type=int, choices=(0, 2), default=2, help="rlx's level")
    parser.add_argument("--threads", type=int, default=0, help="(default: one for each CPU)")
    parser.add_argument(
        "--round-trip",
        action="store_true",
        help="compare with rlx itself after .rlx, .json, .mlir and .rlx again",
    )
    args = parser.parse_args()
    models = model_zoo.select(args.names)
    runners.require_models(parser, model_zoo.with_originals(models), args.models)

    passed = []

    def report(ok: bool, what: str, detail: str) -> None:
        passed.append(ok)
        print(f"{'ok' if ok else 'FAIL':4} {model.name:28} {what:36} {detail}", flush=True)

    for model in models:
        if model.is_only_timed and not args.round_trip:
            continue
        compare = check_coarse if model.rounds_activations else check
        try:
            for result in (check_saved if args.round_trip else compare)(model, args):
                report(*result)
        except (rlx.Error, ValueError) as failure:
            report(False, "", str(failure))
    print(f"{sum(passed)} of {len(passed)} checks pass")
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
