"""Writes the language models that benchmarks and checks use, with onnxruntime-genai's builder.

It needs torch, transformers 5, onnxruntime-genai, onnx_ir, onnxscript and accelerate.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import snapshot_download
from onnxruntime_genai.models import builder

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
SMALL = {
    "hidden_size": 128,
    "intermediate_size": 256,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 32,
    "vocab_size": 512,
    "max_position_embeddings": 256,
    "initializer_range": 0.1,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
# These are untrained.
CONFIGS: dict[str, tuple[str, dict[str, Any]]] = {
    "llama": ("llama", SMALL | {"tie_word_embeddings": True}),
    "qwen2": ("qwen2", SMALL),
    "qwen3": ("qwen3", SMALL),
    "gemma2": ("gemma2", SMALL | {"sliding_window": 8, "query_pre_attn_scalar": 32}),
    "phi": ("phi", SMALL | {"num_key_value_heads": 4}),
    "phi3": ("phi3", SMALL | {"original_max_position_embeddings": 256}),
    "gpt_oss": (
        "gpt_oss",
        SMALL | {"num_local_experts": 4, "num_experts_per_tok": 2, "sliding_window": 8},
    ),
    "llama_1b": (
        "llama",
        {
            "hidden_size": 2048,
            "intermediate_size": 5632,
            "num_hidden_layers": 22,
            "num_attention_heads": 32,
            "num_key_value_heads": 4,
            "vocab_size": 32000,
        },
    ),
}


def build(source: str, precisions: list[str], folder: Path, name: str) -> None:
    for precision in precisions:
        target = folder / f"{name}_{precision}"
        target.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as cache:
            options = builder.parse_extra_options(
                None, source, str(target), precision, "cpu", cache, ["hf_token=false"]
            )
            builder.create_model(None, source, str(target), precision, "cpu", cache, **options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=[*CONFIGS, "smollm"])
    parser.add_argument("--precisions", nargs="+", default=["fp32", "int4"])
    parser.add_argument("--models", type=Path, default=Path(__file__).parents[1] / "build/models")
    options = parser.parse_args()
    trained = snapshot_download(SMOLLM, allow_patterns=["*.json", "*.txt", "model.safetensors"])
    for name in options.names:
        if name == "smollm":
            build(trained, options.precisions, options.models, name)
            continue
        torch.manual_seed(0)
        config = transformers.AutoConfig.for_model(CONFIGS[name][0], **CONFIGS[name][1])
        # In int4, the builder takes only this architecture's published MXFP4 weights.
        precisions = [each for each in options.precisions if (name, each) != ("gpt_oss", "int4")]
        with tempfile.TemporaryDirectory() as source:
            model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
            model.save_pretrained(source)
            # The builder wants one.
            transformers.AutoTokenizer.from_pretrained(trained).save_pretrained(source)
            build(source, precisions, options.models, name)


if __name__ == "__main__":
    main()
