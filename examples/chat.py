"""Chats with SmolLM2, or with the model in the folder that is given. An empty line ends it.

It needs `pip install 'rlx[generate]' huggingface_hub`. Converting SmolLM2 to 4 bits, which it does
once, also takes onnxruntime-genai, torch, transformers, onnx_ir, onnxscript and accelerate.
"""

import subprocess
import sys
from pathlib import Path

from huggingface_hub import snapshot_download

import rlx

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"


def smollm() -> Path:
    folder = Path("smollm2-int4")
    if not (folder / "tokenizer.json").exists():
        source = snapshot_download(SMOLLM, allow_patterns=["*.json", "*.txt", "model.safetensors"])
        builder = [sys.executable, "-m", "onnxruntime_genai.models.builder"]
        options = ["-p", "int4", "-e", "cpu", "--extra_options", "hf_token=false"]
        subprocess.run([*builder, "-i", source, "-o", folder, *options], check=True)
    return folder


def main() -> None:
    folder = sys.argv[1] if sys.argv[1:] else smollm()
    messages = []
    print("> ", end="", flush=True)
    while line := sys.stdin.readline().strip():
        messages.append({"role": "user", "content": line})
        answer = ""
        for piece in rlx.generate(folder, messages):
            print(piece, end="", flush=True)
            answer += piece
        messages.append({"role": "assistant", "content": answer})
        print("\n> ", end="", flush=True)


if __name__ == "__main__":
    main()
