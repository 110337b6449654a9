"""Chats with SmolLM2, or with the model in the folder that is given. An empty line ends it.

It needs `pip install 'rlx[generate]' huggingface_hub`.
"""

import sys

from huggingface_hub import snapshot_download

import rlx

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"


def main() -> None:
    files = ["*.json", "onnx/model.onnx"]
    folder = sys.argv[1] if sys.argv[1:] else snapshot_download(SMOLLM, allow_patterns=files)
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
