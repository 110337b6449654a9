"""Small language models, as their exporters leave them.

Inputs/ has the graphs and settings, from bench/language_models.py and from optimum. The weights
and the tokenizer are made up here.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import onnx
from onnx import external_data_helper, helper

INPUTS = Path(__file__).parent / "Inputs"
NAMES = sorted(path.name for path in INPUTS.iterdir())
TEMPLATE = (
    "{% for m in messages %}<s>{{ m.role }}:{{ m.content }}{{ eos_token }}{% endfor %}"
    "{% if add_generation_prompt %}<s>bot:{% endif %}"
)


def made_up(tensor, random):
    dtype = helper.tensor_dtype_to_np_dtype(tensor.data_type)
    if dtype == np.uint8:
        return random.integers(0, 256, tensor.dims, dtype)
    if "norm" in tensor.name or "_cache" in tensor.name:
        return random.uniform(0.5, 1, tensor.dims).astype(dtype)
    return random.normal(0, 0.03 if "scales" in tensor.name else 0.1, tensor.dims).astype(dtype)


def write_weights(folder):
    random = np.random.default_rng(0)
    with (folder / "model.onnx.data").open("wb") as file:
        for tensor in onnx.load(folder / "model.onnx", load_external_data=False).graph.initializer:
            if external_data_helper.uses_external_data(tensor):
                file.seek(external_data_helper.ExternalDataInfo(tensor).offset or 0)
                file.write(made_up(tensor, random).tobytes())


def write_tokenizer(folder):
    """One token for each byte, and the rest for pairs of letters."""
    special = ["<pad>", "<s>", "</s>"]
    letters = "abcdefghijklmnop"
    pairs = [[a, b] for a in letters for b in letters][: 512 - 259]
    tokens = [*special, *(f"<0x{byte:02X}>" for byte in range(256)), *map("".join, pairs)]
    vocabulary = {token: number for number, token in enumerate(tokens)}
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    tokenizer = {
        "version": "1.0",
        "added_tokens": [
            {"id": number, "content": token, "special": True, **flags}
            for number, token in enumerate(special)
        ],
        "decoder": {"type": "Sequence", "decoders": [{"type": "ByteFallback"}, {"type": "Fuse"}]},
        "model": {"type": "BPE", "vocab": vocabulary, "merges": [], "byte_fallback": True},
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    settings = {"eos_token": "</s>", "chat_template": TEMPLATE}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))


def complete(name, parent):
    folder = Path(shutil.copytree(INPUTS / name, parent / name))
    write_weights(folder)
    write_tokenizer(folder)
    return folder
