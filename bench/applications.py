"""Five programs that use ONNX Runtime through a library, and know nothing of rlx.

Usage: applications.py NAME [SECONDS]

It starts the library, does its work once, and repeats that for SECONDS. It prints the result and
the times as JSON. time_applications.py and the tests run it with and without the launcher.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Work = Callable[[], Any]

MINILM = "Xenova/all-MiniLM-L6-v2"
MODELS = Path(__file__).resolve().parent.parent / "build/models"
LINES = ["Invoice 20417 is due in March", "Twelve boxes of green tea", "Total: 348.50 euros"]
SENTENCES = [" ".join((LINES * 4)[start % 3 : start % 3 + 1 + start % 5]) for start in range(32)]


def rapidocr() -> Work:
    import cv2
    from rapidocr import RapidOCR

    page = np.full((480, 800, 3), 255, np.uint8)
    for row, line in enumerate(LINES * 2):
        cv2.putText(page, line, (30, 60 + 70 * row), cv2.FONT_HERSHEY_SIMPLEX, 1.2, (0, 0, 0), 2)
    reader = RapidOCR(params={"Global.log_level": "error"})
    return lambda: list(reader(page).txts)


def whisper_vad() -> Work:
    from faster_whisper.vad import get_vad_model

    # A minute of a buzz whose pitch and loudness vary as a voice's do.
    seconds = np.arange(512 * 1875) / 16000
    phase = 2 * np.pi * np.cumsum(140 + 40 * np.sin(3 * seconds)) / 16000
    buzz = sum(np.sin(k * phase) / k for k in range(1, 12)) * np.maximum(np.sin(7 * seconds), 0)
    model = get_vad_model()
    return lambda: model((0.2 * buzz).astype(np.float32)).ravel().tolist()


def fastembed() -> Work:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    TextEmbedding.add_custom_model(MINILM, PoolingType.MEAN, True, ModelSource(hf=MINILM), 384)
    model = TextEmbedding(MINILM, local_files_only=is_downloaded(), cache_dir=hub_cache())
    return lambda: [each.tolist() for each in model.embed(SENTENCES)]


def hub_cache() -> str:
    from huggingface_hub import constants

    return str(constants.HF_HUB_CACHE)


def is_downloaded() -> bool:
    from huggingface_hub import try_to_load_from_cache

    return isinstance(try_to_load_from_cache(MINILM, "tokenizer_config.json"), str)


def sentence_transformers() -> Work:
    from sentence_transformers import SentenceTransformer

    files = {"file_name": "onnx/model.onnx"}
    model = SentenceTransformer(
        MINILM, backend="onnx", model_kwargs=files, local_files_only=is_downloaded()
    )
    return lambda: model.encode(SENTENCES).tolist()


def optimum() -> Work:
    from optimum.onnxruntime import ORTModelForCausalLM
    from transformers import AutoTokenizer

    folder, name = MODELS / "optimum_distilgpt2", "distilbert/distilgpt2"
    if not folder.exists():
        ORTModelForCausalLM.from_pretrained(name, export=True).save_pretrained(folder)
        AutoTokenizer.from_pretrained(name).save_pretrained(folder)
    model = ORTModelForCausalLM.from_pretrained(folder)
    prompt = AutoTokenizer.from_pretrained(folder)(" ".join(LINES), return_tensors="pt")
    limits = {"min_new_tokens": 32, "max_new_tokens": 32, "pad_token_id": 0}
    return lambda: model.generate(**prompt, **limits)[0].tolist()


# With the module that each imports first.
APPLICATIONS: dict[str, tuple[str, Callable[[], Work]]] = {
    "rapidocr": ("rapidocr.main", rapidocr),
    "whisper_vad": ("faster_whisper.vad", whisper_vad),
    "fastembed": ("fastembed", fastembed),
    "sentence_transformers": ("sentence_transformers", sentence_transformers),
    "optimum": ("optimum.onnxruntime.modeling_decoder", optimum),
}


def main() -> None:
    module, start = APPLICATIONS[sys.argv[1]]
    __import__(module)
    imported = time.time()
    work = start()
    result = work()
    answered = time.time()
    seconds, samples = float(sys.argv[2]) if sys.argv[2:] else 0, []
    while (before := time.time()) < answered + seconds:
        work()
        samples.append(time.time() - before)
    # Under the launcher, the first calls are ONNX Runtime's.
    steady = statistics.median(samples[len(samples) // 2 :] or [0])
    times = {"imported": imported, "answered": answered, "steady": steady}
    print(json.dumps({"result": result, **times}))


if __name__ == "__main__":
    main()
