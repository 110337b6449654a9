"""A published transformer, end to end."""

import runpy
import subprocess
import sys
from pathlib import Path

import onnxruntime
import pytest
from onnxruntime.transformers.fusion_options import FusionOptions
from onnxruntime.transformers.optimizer import optimize_model

import model_zoo
import rlx

EXAMPLE = Path(__file__).parents[2] / "examples/embed_sentences.py"


def test_one_compile_matches_onnxruntime_at_several_shapes(minilm_path):
    minilm = model_zoo.MODELS["minilm"]
    ours, theirs = rlx.InferenceSession(minilm_path), onnxruntime.InferenceSession(minilm_path)
    assert list(map(str, ours.get_inputs())) == list(map(str, theirs.get_inputs()))
    for sizes in minilm.sizes:
        feed = minilm.inputs(sizes)
        assert model_zoo.relative_error(ours.run(None, feed), theirs.run(None, feed)) < 1e-4, sizes


@pytest.mark.parametrize("attention", ["Attention", "MultiHeadAttention"])
def test_after_the_transformer_optimizer_of_onnxruntime(minilm_path, attention):
    options = FusionOptions("bert")
    options.use_multi_head_attention = attention == "MultiHeadAttention"
    fused = optimize_model(minilm_path, optimization_options=options, opt_level=0).model
    ops = {node.op_type for node in fused.graph.node if node.domain == "com.microsoft"}
    assert ops >= {attention, "BiasGelu", "EmbedLayerNormalization", "SkipLayerNormalization"}
    ours, theirs = (r.InferenceSession(fused.SerializeToString()) for r in (rlx, onnxruntime))
    minilm = model_zoo.MODELS["minilm"]
    for sizes in minilm.sizes:
        feed = minilm.inputs(sizes)
        assert model_zoo.relative_error(ours.run(None, feed), theirs.run(None, feed)) < 1e-4, sizes


def test_the_example_pairs_sentences_by_meaning(minilm_path):
    sentences = runpy.run_path(str(EXAMPLE))["SENTENCES"]
    lines = subprocess.check_output([sys.executable, EXAMPLE], text=True).splitlines()
    pairs = zip(sentences, sentences[3:] + sentences[:3], strict=True)
    assert [line.split(maxsplit=1)[1] for line in lines] == [f"{a} -> {b}" for a, b in pairs]
