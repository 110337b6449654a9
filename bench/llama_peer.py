"""llama.cpp as a peer. PyPI's llama-cpp-python builds it for this CPU; `gguf` writes its files."""

import ctypes
from pathlib import Path
from typing import Any

import gguf
import llama_cpp
import numpy as np

from rlx._values import Array

llama_cpp.llama_backend_init()


def system_info() -> str:
    return str(llama_cpp.llama_print_system_info().decode())


def write_q4_0(path: Path, config: dict[str, Any], hidden: int, *, is_tied: bool) -> None:
    """A Llama of these sizes, by llama.cpp's own quantizer. Its weights are random, which speed
    does not depend on."""
    decoder, full = config["decoder"], path.with_suffix(".f16")
    width, words = decoder["hidden_size"], config["vocab_size"]
    shared = decoder["num_key_value_heads"] * decoder["head_size"]
    writer = gguf.GGUFWriter(full, "llama")
    writer.add_context_length(8192)
    writer.add_embedding_length(width)
    writer.add_block_count(decoder["num_hidden_layers"])
    writer.add_feed_forward_length(hidden)
    writer.add_head_count(decoder["num_attention_heads"])
    writer.add_head_count_kv(decoder["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_vocab_size(words)
    writer.add_tokenizer_model("no_vocab")
    matrices = {"token_embd": (words, width)} | ({} if is_tied else {"output": (words, width)})
    norms = ["output_norm"]
    layer = {"attn_q": (width, width), "attn_k": (shared, width), "attn_v": (shared, width)}
    layer |= {"attn_output": (width, width), "ffn_down": (width, hidden)}
    layer |= {"ffn_gate": (hidden, width), "ffn_up": (hidden, width)}
    for number in range(decoder["num_hidden_layers"]):
        matrices |= {f"blk.{number}.{name}": shape for name, shape in layer.items()}
        norms += [f"blk.{number}.attn_norm", f"blk.{number}.ffn_norm"]
    noise = (np.random.default_rng(0).standard_normal(words * width, "f") / 50).astype(np.float16)
    for name, (rows, columns) in matrices.items():
        writer.add_tensor(f"{name}.weight", noise[: rows * columns].reshape(rows, columns))
    for name in norms:
        writer.add_tensor(f"{name}.weight", np.ones(width, "f"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    parameters = llama_cpp.llama_model_quantize_default_params()
    parameters.ftype = llama_cpp.LLAMA_FTYPE_MOSTLY_Q4_0
    if llama_cpp.llama_model_quantize(bytes(full), bytes(path), ctypes.byref(parameters)):
        raise RuntimeError(f"llama.cpp cannot quantize {full}")
    full.unlink()


class Context:
    """With llama.cpp's defaults, among them a cache of f16."""

    def __init__(self, path: Path, threads: int, capacity: int) -> None:
        model = llama_cpp.llama_model_load_from_file(
            bytes(path), llama_cpp.llama_model_default_params()
        )
        parameters = llama_cpp.llama_context_default_params()
        parameters.n_ctx = capacity
        parameters.n_threads = parameters.n_threads_batch = threads
        self.context = llama_cpp.llama_init_from_model(model, parameters)

    def rewind(self, length: int) -> None:
        llama_cpp.llama_memory_seq_rm(llama_cpp.llama_get_memory(self.context), 0, length, -1)

    def read(self, tokens: list[int]) -> Array:
        held = (llama_cpp.llama_token * len(tokens))(*tokens)
        if llama_cpp.llama_decode(self.context, llama_cpp.llama_batch_get_one(held, len(tokens))):
            raise RuntimeError("llama.cpp cannot decode")
        return np.ctypeslib.as_array(llama_cpp.llama_get_logits_ith(self.context, -1), (1,))
