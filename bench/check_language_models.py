"""Compares language models with ONNX Runtime, with rlx's cache in place.

Each folder is one of language_models.py's, or an export of optimum's.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import onnxruntime

from rlx._decoder import Context, Decoder
from rlx._generate import _Text
from rlx._values import Array

# A prefill, single steps and a second prefill.
STEPS = (11, 1, 1, 1, 21, 1, 1)


class OrtContext:
    """As rlx's Context. The caches of onnxruntime-genai's models are bound as that binds them."""

    def __init__(
        self, session: onnxruntime.InferenceSession, decoder: Decoder, capacity: int, batch: int = 1
    ) -> None:
        self.session, self.is_shared = session, bool(decoder.config)
        self.mask = np.zeros((batch, 0), np.int64)
        self.caches = {
            port.name: np.zeros(decoder.cache_shape(port, batch, capacity * self.is_shared), "f")
            for port in decoder.caches
        }
        self.binding = session.io_binding()
        for name, cache in self.caches.items() if self.is_shared else ():
            value = onnxruntime.OrtValue.ortvalue_from_numpy(cache)
            self.binding.bind_ortvalue_input(name, value)
            self.binding.bind_ortvalue_output(name.replace("past_key_values", "present"), value)

    def step(self, tokens: Array, mask: Array | int = 1) -> Array:
        self.mask = np.hstack([self.mask, np.broadcast_to(mask, tokens.shape)])
        feed = {"input_ids": tokens, "attention_mask": self.mask}
        if any(each.name == "position_ids" for each in self.session.get_inputs()):
            feed["position_ids"] = np.maximum(self.mask.cumsum(1)[:, -tokens.shape[1] :] - 1, 0)
        logits: Array
        if self.is_shared:
            for name, array in feed.items():
                self.binding.bind_cpu_input(name, array)
            self.binding.bind_output("logits")
            self.session.run_with_iobinding(self.binding)
            # It owns the array's memory.
            self.value = self.binding.get_outputs()[-1]
            logits = self.value.numpy()
            return logits
        names = [name.replace("past_key_values", "present") for name in self.caches]
        logits, *caches = self.session.run(["logits", *names], feed | self.caches)
        self.caches = dict(zip(self.caches, caches, strict=True))
        return logits


def open_both(folder: Path, *, half: bool = False) -> tuple[Decoder, onnxruntime.InferenceSession]:
    (path,) = [*folder.glob("model.onnx"), *folder.glob("onnx/model.onnx")]
    return Decoder(folder, half=half, last_only=False), onnxruntime.InferenceSession(path)


def largest_difference(folder: Path, *, half: bool = False) -> float:
    """Of the logits, as a share of the largest. An export of optimum's gets a padded batch."""
    decoder, session = open_both(folder, half=half)
    batch = 1 if decoder.config else 3
    ours, theirs = Context(decoder, 80, batch), OrtContext(session, decoder, 80, batch)
    random, worst = np.random.default_rng(0), 0.0
    for number, count in enumerate(STEPS):
        tokens = random.integers(3, 500, (batch, count))
        mask = np.arange(count) >= 4 * np.arange(batch)[:, None] * (number == 0)
        found, wanted = ours.step(tokens, mask)[mask], theirs.step(tokens, mask)[mask]
        worst = float(np.maximum(worst, abs(found - wanted).max() / abs(wanted).max()))
    return worst


def perplexities(folder: Path, text: str) -> list[float]:
    """rlx's and ONNX Runtime's."""
    decoder, session = open_both(folder)
    ids = _Text(folder).encode(text, chat=False)[:1025]
    tokens, found = np.array([ids[:-1]]), []
    for context in (Context(decoder, len(ids)), OrtContext(session, decoder, len(ids))):
        logits = context.step(tokens)[0]
        logits = logits - logits.max(1, keepdims=True)
        losses = np.log(np.exp(logits).sum(1)) - logits[np.arange(len(logits)), ids[1:]]
        found.append(float(np.exp(losses.mean())))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--perplexity", type=Path, help="compare that instead, on this text")
    options = parser.parse_args()
    failed = False
    for folder in options.folders:
        if options.perplexity:
            ours, theirs = perplexities(folder, options.perplexity.read_text())
            error, limit = abs(ours / theirs - 1), 0.01
            print(f"perplexity {ours:.3f}, and {theirs:.3f} in ONNX Runtime")
        else:
            # Inputs that are rounded to 8 bits may differ by a step.
            error, limit = largest_difference(folder), 0.1 if "int4" in folder.name else 1e-3
        failed |= not error <= limit
        print(
            f"{'ok  ' if error <= limit else 'FAIL'} {folder.name:24} {error:.1e} (limit {limit})"
        )
    sys.exit(failed)


if __name__ == "__main__":
    main()
