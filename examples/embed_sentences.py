"""Embeds sentences with all-MiniLM-L6-v2, and pairs each with the one nearest in meaning.

Usage: embed_sentences.py [SENTENCE SENTENCE...]
Needs huggingface_hub and tokenizers 1.0. The first run downloads the model (90 MB).
"""

import sys

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Padding, Tokenizer

import rlx

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
SENTENCES = [
    "A cat is asleep on the sofa.",
    "The central bank raised interest rates again this year.",
    "How do I bake bread?",
    "The kitten naps on a couch.",
    "Borrowing money has become more expensive.",
    "I need a recipe for a sourdough loaf.",
]


def embed(sentences: list[str]) -> NDArray[np.float32]:
    """One vector of length 1 for each sentence."""
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json")).compile()
    # Any length will do, so pad only to the longest sentence.
    encodings = tokenizer.encode_batch(sentences, padding=Padding())
    mask = np.array([encoding.attention_mask for encoding in encodings], np.int64)
    feed = {
        "input_ids": [encoding.ids for encoding in encodings],
        "token_type_ids": [encoding.type_ids for encoding in encodings],
        "attention_mask": mask,
    }

    session = rlx.InferenceSession(hf_hub_download(REPOSITORY, "onnx/model.onnx"))
    (tokens,) = session.run(["last_hidden_state"], feed)

    vectors: NDArray[np.float32] = tokens.sum(axis=1, where=mask[..., None] == 1)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors


def main() -> None:
    sentences = sys.argv[1:] or SENTENCES
    if len(sentences) < 2:
        sys.exit(__doc__)
    vectors = embed(sentences)
    similarity = vectors @ vectors.T
    np.fill_diagonal(similarity, -np.inf)
    for sentence, scores in zip(sentences, similarity, strict=True):
        print(f"{scores.max():.2f}  {sentence} -> {sentences[scores.argmax()]}")


if __name__ == "__main__":
    main()
