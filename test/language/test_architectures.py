"""Whole language models against ONNX Runtime, with their caches in place."""

import json
import os
import subprocess

import numpy as np
import onnxruntime
import pytest
from installing import ROOT
from skeletons import NAMES, complete

import rlx
from check_language_models import largest_difference
from rlx._decoder import Context, Decoder


@pytest.mark.parametrize("name", NAMES)
def test_logits_through_prefills_and_steps(name, tmp_path):
    # Inputs that are rounded to 8 bits may differ by a step.
    assert largest_difference(complete(name, tmp_path)) < (0.1 if "int4" in name else 1e-4)


@pytest.mark.parametrize("name", ["llama_fp32", "optimum_llama"])
def test_a_cache_of_f16(name, tmp_path):
    assert 1e-5 < largest_difference(complete(name, tmp_path), half=True) < 1e-2


def test_only_the_last_logits_are_computed(tmp_path):
    folder, tokens = complete("qwen2_fp32", tmp_path), np.arange(3, 20)[None]
    every, last = (Context(Decoder(folder, last_only=x), 20).step(tokens) for x in (False, True))
    np.testing.assert_allclose(last, every[:, -1:], atol=1e-4, strict=True)


def test_bind_cache_serves_an_export_that_concatenates(tmp_path):
    path = complete("optimum_llama", tmp_path) / "model.onnx"
    ours, theirs = rlx.InferenceSession(path), onnxruntime.InferenceSession(path)
    pasts = [each.name for each in ours.get_inputs() if each.name.startswith("past")]
    buffers = {name: np.full((1, 2, 12, 16), np.nan, np.float32) for name in pasts}
    grown = {name: buffer[:, :, :0] for name, buffer in buffers.items()}
    binding, length = ours.io_binding(), 0
    for count in (5, 1, 6):
        feed = {"input_ids": np.arange(count)[None] + 7}
        feed["position_ids"] = np.arange(length, length + count)[None]
        feed["attention_mask"] = np.ones((1, length + count), np.int64)
        for name, array in feed.items():
            binding.bind_cpu_input(name, array)
        binding.bind_output("logits")
        for name, buffer in buffers.items():
            value = rlx.OrtValue.ortvalue_from_numpy(buffer)
            binding.bind_cache(name, name.replace("past_key_values", "present"), value, length)
        ours.run_with_iobinding(binding)
        plain = ours.run(None, feed | grown)
        logits, *presents = theirs.run(None, feed | grown)
        grown, length = dict(zip(pasts, presents, strict=True)), length + count
        np.testing.assert_allclose(binding.get_outputs()[0].numpy(), logits, atol=1e-4)
        np.testing.assert_allclose(plain[1], presents[0], atol=1e-4, strict=True)
        for name, buffer in buffers.items():
            np.testing.assert_allclose(buffer[:, :, :length], grown[name], atol=1e-4)
    binding.bind_cache(pasts[0], "present.0.key", value, 12)
    with pytest.raises(rlx.InvalidError):
        ours.run_with_iobinding(binding)


GENAI = """
import sys, onnxruntime_genai as og
config = og.Config(sys.argv[1])
if sys.argv[2:]:
    og.register_execution_provider_library("RlxExecutionProvider", sys.argv[2])
    config.append_provider("RlxExecutionProvider")
    config.set_provider_option("RlxExecutionProvider", "summary", "1")
model = og.Model(config)
parameters = og.GeneratorParams(model)
parameters.set_search_options(max_length=24)
generator = og.Generator(model, parameters)
generator.append_tokens([5, 9, 77, 300])
while not generator.is_done():
    generator.generate_next_token()
print(generator.get_sequence(0).tolist())
"""


def test_onnxruntime_genai_runs_on_the_provider(tmp_path):
    command = [ROOT / "build/applications/bin/python", "-c", GENAI]
    command.append(complete("llama_fp32", tmp_path))
    quiet = os.environ | {"ORT_DISABLE_TELEMETRY": "1"}
    theirs, ours = (
        subprocess.run(command + more, capture_output=True, text=True, env=quiet, timeout=200)
        for more in ([], [rlx.provider_library()])
    )
    assert ours.returncode == 0, ours.stderr
    assert json.loads(ours.stdout) == json.loads(theirs.stdout)
    assert "nodes on rlx: 20 calls" in ours.stderr
