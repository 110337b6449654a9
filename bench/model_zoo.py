"""The models that rlx is checked and measured on, with their sizes and seeded inputs."""

import argparse
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Feed = dict[str, Array]
Sizes = Mapping[str, int]

GROUPS = ("cnn", "transformer", "other", "speech", "detection", "published")
# The group of the files that quantize_models.py makes. It is selected only by name.
CONVERTED = "converted"
# Each exported model's conversions, which are the suffixes of their names.
CONVERSIONS = {
    "resnet18": ("f16",),
    "resnet50": ("qdq7", "qdq", "qop7", "f16"),
    "resnet50_trained": ("qdq7", "qdq"),
    "mobilenet_v2": ("qdq7", "qdq", "qop7"),
    "minilm": ("dyn7", "dyn", "f16"),
    "bert_base": ("dyn7", "dyn"),
    "distilgpt2": ("q4", "q4_level4", "q4_qdq"),
}
# The models of the README's figures.
TWELVE = ("cnn", "convnext_tiny", "vit_small_patch16_224", "minilm", "bert_base")
INT8 = ("resnet50_qdq", "mobilenet_v2_qdq", "minilm_dyn", "bert_base_dyn")
BERT_VOCABULARY = 30522
GPT2_VOCABULARY = 50257
GPT2_LAYERS, GPT2_HEADS, GPT2_HEAD_SIZE = 6, 12, 64
# "The history of the world is"
GPT2_PROMPT = (464, 2106, 286, 262, 995, 318)
# "The quick brown fox jumps over the lazy dog.", as Piper's phonemes and as Whisper's tokens.
PIPER_PHONEMES = (
    *(41, 59, 3, 23, 35, 120, 74, 23, 3, 15, 88, 120, 14, 100, 26, 3, 19, 120, 51, 122, 23, 31, 3),
    *(17, 108, 120, 102, 25, 28, 31, 3, 121, 27, 100, 34, 60, 3, 41, 59, 3),
    *(24, 120, 18, 74, 38, 21, 3, 17, 120, 51, 122, 66, 10),
)
WHISPER_TOKENS = (50258, 50259, 50359, 50363, 440, 1702, 6292, 21026, 16704, 670, 264, 14847, 3000)
WHISPER_BANDS, WHISPER_FRAMES, WHISPER_WIDTH = 80, 3000, 384

# Silero VAD takes each chunk of audio behind the end of the one before; both are in samples.
VAD_RATE, VAD_CHUNK, VAD_CONTEXT, VAD_STATE = 16000, 512, 64, 128


def cache_names(prefix: str) -> list[str]:
    return [f"{prefix}.{i}.{part}" for i in range(GPT2_LAYERS) for part in ("key", "value")]


def image_inputs(rng: np.random.Generator, batch: int, height: int, width: int) -> Feed:
    # Global pooling averages plain noise away, so there is noise at several scales.
    image = np.zeros((batch, 3, height, width))
    for block in (1, 8, 32, max(height, width)):
        noise = rng.normal(0, 0.5, (batch, 3, height // block + 1, width // block + 1))
        image += noise[:, :, np.arange(height) // block][..., np.arange(width) // block]
    return {"input": np.ascontiguousarray(image, np.float32)}


def padding_mask(batch: int, length: int, padding: int) -> Array:
    """The last row ends in `padding` zeros, and each row before it in one fewer."""
    tokens = length - padding + np.arange(batch)[::-1]
    return (np.arange(length) < tokens[:, None]).astype(np.int64)


def encoder_inputs(rng: np.random.Generator, batch: int, length: int, padding: int = 0) -> Feed:
    mask = padding_mask(batch, length, padding)
    return {
        "input_ids": rng.integers(BERT_VOCABULARY, size=(batch, length)) * mask,
        "attention_mask": mask,
        "token_type_ids": rng.integers(2, size=(batch, length)) * mask,
    }


def decoder_inputs(
    rng: np.random.Generator, batch: int, length: int, past: int, padding: int = 0
) -> Feed:
    # Batched generation pads on the left.
    mask = padding_mask(batch, past + length, padding)[:, ::-1].copy()
    feed: Feed = {
        "input_ids": rng.integers(GPT2_VOCABULARY, size=(batch, length)),
        "attention_mask": mask,
        "position_ids": np.maximum(mask.cumsum(axis=1)[:, past:] - 1, 0),
    }
    for name in cache_names("past_key_values"):
        feed[name] = rng.standard_normal((batch, GPT2_HEADS, past, GPT2_HEAD_SIZE), np.float32)
    return feed


def phoneme_inputs(rng: np.random.Generator, phonemes: int) -> Feed:
    start, blank, end = 1, 0, 2
    ids = [*(i for phoneme in (start, *PIPER_PHONEMES[:phonemes]) for i in (phoneme, blank)), end]
    return {
        "input": np.array([ids], np.int64),
        "input_lengths": np.array([len(ids)], np.int64),
        # The middle scale sets the pace. The others scale noise, which no two runtimes share.
        "scales": np.array([0, 1, 0], np.float32),
    }


def spectrogram_inputs(rng: np.random.Generator, batch: int) -> Feed:
    """Log-mel features in Whisper's range: syllables of three formants each, with pauses."""
    syllable = np.arange(WHISPER_FRAMES) // 20
    formants = rng.uniform(0, WHISPER_BANDS, (3, batch, 1, syllable[-1] + 1))[..., syllable]
    peaks = np.exp(-(((np.arange(WHISPER_BANDS)[:, None] - formants) / 5) ** 2)).max(axis=0)
    features = 1.8 * peaks * (syllable % 5 != 0) + rng.normal(-0.5, 0.1, peaks.shape)
    # Whisper fills a short clip up to 30 s with silence.
    features[..., WHISPER_FRAMES // 5 :] = features.min()
    return {"input_features": features.astype(np.float32)}


def transcript_inputs(rng: np.random.Generator, batch: int, length: int) -> Feed:
    audio = (batch, WHISPER_FRAMES // 2, WHISPER_WIDTH)
    return {
        "input_ids": np.tile(np.array(WHISPER_TOKENS[:length], np.int64), (batch, 1)),
        "encoder_hidden_states": rng.standard_normal(audio, np.float32),
    }


def chunk_inputs(rng: np.random.Generator, batch: int, rate: int) -> Feed:
    """A hum with overtones in light noise."""
    seconds = np.arange((VAD_CONTEXT + VAD_CHUNK) * rate // VAD_RATE) / rate
    pitches = rng.uniform(100, 250, (batch, 1, 1)) * np.arange(1, 9)[:, None]
    audio = 0.2 * np.sin(2 * np.pi * pitches * seconds).mean(axis=1)
    return {
        "input": (audio + rng.normal(0, 0.01, audio.shape)).astype(np.float32),
        "state": rng.normal(0, 0.1, (2, batch, VAD_STATE)).astype(np.float32),
        "sr": np.array(rate, np.int64),
    }


def photo_inputs(rng: np.random.Generator, **sizes: int) -> Feed:
    return {"input": np.clip(image_inputs(rng, **sizes)["input"] / 4 + 0.5, 0, 1)}


def page_inputs(rng: np.random.Generator, height: int, width: int) -> Feed:
    """Lines of dark strokes on white."""
    strokes = (rng.random((height // 2, width // 2)) < 0.4).repeat(2, 0).repeat(2, 1)
    is_in_line = np.arange(height)[:, None] % 48 < 16
    page = np.where(strokes & is_in_line, -1, 1).astype(np.float32)
    return {"x": np.tile(page, (1, 3, 1, 1))}


def captcha_inputs(rng: np.random.Generator, width: int) -> Feed:
    return {"input1": image_inputs(rng, 1, 64, width)["input"][:, :1].clip(-1, 1)}


def music_inputs(rng: np.random.Generator, batch: int) -> Feed:
    """Two seconds of a chord in light noise."""
    seconds = np.arange(43844) / 22050
    chord = np.sin(2 * np.pi * rng.uniform(100, 800, (batch, 3, 1)) * seconds).mean(axis=1)
    audio = chord + rng.normal(0, 0.01, chord.shape)
    return {"serving_default_input_2:0": audio[..., None].astype(np.float32)}


def letter_inputs(rng: np.random.Generator, length: int) -> Feed:
    return {"input_1": rng.integers(1, 40, (1, length)).astype(np.float32)}


def styled_phoneme_inputs(rng: np.random.Generator, phonemes: int) -> Feed:
    return {
        "input_ids": np.pad(rng.integers(43, 69, (1, phonemes)), ((0, 0), (1, 1))),
        "style": rng.normal(0, 0.1, (1, 256)).astype(np.float32),
        "speed": np.ones(1, np.float32),
    }


@dataclass(frozen=True)
class Model:
    name: str
    group: str
    make_inputs: Callable[..., Feed]
    timed_sizes: Sequence[Sizes]
    other_sizes: Sequence[Sizes] = ()
    trained: bool = False
    # Another export of a listed network, which would count twice in a benchmark's mean.
    variant: bool = False
    # For a converted model, the suffix that its name adds to the original's.
    conversion: str | None = None
    # Rounding decides a choice in it, of a box, a phase or a byte, so two runtimes' outputs differ.
    is_only_timed: bool = False

    @property
    def original(self) -> "Model":
        """The fp32 model that this one was converted from, or else itself."""
        return MODELS[self.name.removesuffix(f"_{self.conversion}")] if self.conversion else self

    @property
    def sizes(self) -> list[Sizes]:
        return [*self.timed_sizes, *self.other_sizes]

    @property
    def decodes(self) -> bool:
        return self.make_inputs is decoder_inputs

    @property
    def detects_voice(self) -> bool:
        return self.make_inputs is chunk_inputs

    @property
    def rounds_activations(self) -> bool:
        """Whether a conversion made more than the weights coarse."""
        return self.conversion not in (None, "q4", "q4_qdq")

    @property
    def tolerance(self) -> float:
        """The bound on `relative_error`. Untrained networks amplify rounding."""
        return 1e-4 if self.trained else 1e-3

    def path(self, folder: Path) -> Path:
        return folder / f"{self.name}.onnx"

    def speech_path(self, folder: Path) -> Path:
        return folder / f"{self.name}.speech.npy"

    def inputs(self, sizes: Sizes, seed: int = 0) -> Feed:
        return self.make_inputs(np.random.default_rng(seed), **sizes)


def _image(batch: int = 1, height: int = 224, width: int = 224) -> Sizes:
    return {"batch": batch, "height": height, "width": width}


def _list_models() -> dict[str, Model]:
    def vision(name: str, group: str = "cnn", **fields: Any) -> Model:
        return Model(name, group, image_inputs, [_image()], **fields)

    def encoder(name: str) -> Model:
        others = [
            {"batch": 1, "length": 1},
            {"batch": 3, "length": 13, "padding": 5},
            {"batch": 2, "length": 67, "padding": 30},
        ]
        timed = [{"batch": 1, "length": 128}]
        return Model(name, "transformer", encoder_inputs, timed, others, trained=True)

    def decoder(name: str) -> Model:
        timed = [{"batch": 1, "length": 128, "past": 0}, {"batch": 1, "length": 1, "past": 127}]
        others = [
            {"batch": 1, "length": 1, "past": 0},
            {"batch": 3, "length": 13, "past": 0, "padding": 4},
            {"batch": 3, "length": 1, "past": 13, "padding": 4},
            {"batch": 2, "length": 5, "past": 19, "padding": 3},
        ]
        return Model(name, "transformer", decoder_inputs, timed, others, trained=True)

    def speech(name: str, inputs: Callable[..., Feed], timed: Sizes, *others: Sizes) -> Model:
        return Model(name, "speech", inputs, [timed], others, trained=True)

    def published(name: str, inputs: Callable[..., Feed], timed: Sizes, **fields: Any) -> Model:
        return Model(name, "published", inputs, [timed], trained=True, **fields)

    batches = [_image(2), _image(3)]
    resolutions = [_image(3, 97, 131), _image(2, 64, 160), _image(1, 1, 1)]
    listed = [
        vision("resnet18"),
        vision("resnet50"),
        vision("mobilenet_v2"),
        vision("mobilenet_v3_large"),
        vision("efficientnet_b0"),
        vision("squeezenet1_1"),
        vision("densenet121"),
        vision("shufflenet_v2_x1_0"),
        vision("resnet18_trained", trained=True, variant=True),
        vision("resnet50_trained", trained=True, variant=True),
        vision("resnet50_dynamic", other_sizes=resolutions, variant=True),
        vision("shufflenet_v2_x1_0_dynamic", other_sizes=batches, variant=True),
        vision("convnext_tiny", "transformer", other_sizes=batches),
        vision("vit_small_patch16_224", "transformer", other_sizes=batches),
        # Other architectures, which show whether tuning on the above carries over.
        Model("efficientnet_v2_s", "other", image_inputs, [_image(1, 288, 288)]),
        Model("ghostnet_100", "other", image_inputs, [_image(4, 192, 192)]),
        Model("dla34", "other", image_inputs, [_image(1, 320, 320)]),
        Model("res2net50_26w_4s", "other", image_inputs, [_image(2, 160, 160)]),
        Model("poolformer_s12", "other", image_inputs, [_image(2, 256, 256)]),
        Model("pvt_v2_b1", "other", image_inputs, [_image(1, 288, 288)]),
        Model("resnext50_32x4d", "other", image_inputs, [_image(2, 192, 192)]),
        Model("regnet_y_800mf", "other", image_inputs, [_image(4, 160, 160)]),
        Model("inception_v4", "other", image_inputs, [_image(1, 299, 299)]),
        Model("mixnet_m", "other", image_inputs, [_image(1, 256, 256)]),
        Model("mobilevit_xs", "other", image_inputs, [_image(2, 256, 256)]),
        Model("swin_t", "other", image_inputs, [_image(1, 256, 256)]),
        encoder("bert_base"),
        encoder("minilm"),
        decoder("distilgpt2"),
        speech("piper", phoneme_inputs, {"phonemes": len(PIPER_PHONEMES)}, {"phonemes": 8}),
        speech(
            "silero_vad", chunk_inputs, {"batch": 1, "rate": VAD_RATE}, {"batch": 3, "rate": 8000}
        ),
        speech("whisper_encoder", spectrogram_inputs, {"batch": 1}, {"batch": 2}),
        speech(
            "whisper_decoder",
            transcript_inputs,
            {"batch": 1, "length": len(WHISPER_TOKENS)},
            {"batch": 2, "length": 4},
        ),
        Model(
            "detr",
            "detection",
            image_inputs,
            [_image(1, 480, 640)],
            [_image(2, 97, 131)],
            trained=True,
        ),
        published("ssdlite", photo_inputs, _image(1, 320, 320), is_only_timed=True),
        published("mask_rcnn", photo_inputs, _image(1, 480, 640), is_only_timed=True),
        published("kokoro", styled_phoneme_inputs, {"phonemes": 20}, is_only_timed=True),
        published("kokoro_quantized", styled_phoneme_inputs, {"phonemes": 20}, is_only_timed=True),
        # ONNX Runtime's means over such a page drift by more than a trained model's limit.
        Model("ocr_detector", "published", page_inputs, [{"height": 736, "width": 992}]),
        published("ddddocr", captcha_inputs, {"width": 180}, is_only_timed=True),
        published("basic_pitch", music_inputs, {"batch": 1}),
        published("nakdimon", letter_inputs, {"length": 80}),
    ]
    models = {model.name: model for model in listed}
    for name in (
        "resnet18",
        "mobilenet_v3_large",
        "convnext_tiny",
        "vit_small_patch16_224",
        "bert_base",
        "distilgpt2",
    ):
        models[f"{name}_dynamo"] = replace(models[name], name=f"{name}_dynamo", variant=True)
    # This release has Ifs whose branches differ in rank.
    models["silero_vad_5"] = replace(models["silero_vad"], name="silero_vad_5", variant=True)
    for original, conversions in CONVERSIONS.items():
        for suffix in conversions:
            name = f"{original}_{suffix}"
            models[name] = replace(
                models[original], name=name, group=CONVERTED, variant=False, conversion=suffix
            )
    return models


MODELS = _list_models()


def add_names_argument(parser: argparse.ArgumentParser, default: str = "all exported") -> None:
    groups = (*GROUPS, CONVERTED)

    def known(name: str) -> str:
        if name not in groups and name not in MODELS:
            choices = ", ".join([*groups, *MODELS])
            raise argparse.ArgumentTypeError(f"unknown model '{name}'; choose from {choices}")
        return name

    text = f"models, or the groups {', '.join(groups)} (default: {default})"
    parser.add_argument("names", nargs="*", type=known, metavar="NAME", help=text)


def select(names: Sequence[str], variants: bool = True) -> list[Model]:
    """The named models and groups. Without `variants`, a variant has to be named itself."""
    names = names or GROUPS
    return [
        model
        for model in MODELS.values()
        if model.name in names or (model.group in names and (variants or not model.variant))
    ]


def with_originals(models: Sequence[Model]) -> list[Model]:
    return list({each.name: each for model in models for each in (model, model.original)}.values())


def describe(sizes: Sizes) -> str:
    return " ".join(f"{name}={size}" for name, size in sizes.items())


def relative_error(actual: Sequence[Array], expected: Sequence[Array]) -> float:
    """The worst difference in any output, as a share of that output's largest expected value.

    Raises ValueError if the outputs differ in number, type or shape, or are not finite.
    """
    if len(actual) != len(expected):
        raise ValueError(f"expected {len(expected)} outputs, found {len(actual)}")
    worst = 0.0
    for index, (found, wanted) in enumerate(zip(actual, expected, strict=True)):
        if (found.dtype, found.shape) != (wanted.dtype, wanted.shape):
            raise ValueError(
                f"output {index}: expected {wanted.dtype}{list(wanted.shape)}, "
                f"found {found.dtype}{list(found.shape)}"
            )
        difference = float(np.abs(found - wanted).max())
        if not np.isfinite(difference):
            raise ValueError(f"output {index} holds NaN or infinity")
        worst = max(worst, difference / float(np.abs(wanted).max()))
    return worst


def rms_error(actual: Sequence[Array], expected: Sequence[Array]) -> float:
    """As `relative_error`, but of root mean squares, which vary far less under coarse rounding."""
    relative_error(actual, expected)  # For its checks.
    return max(
        float(np.linalg.norm(found - wanted) / np.linalg.norm(wanted))
        for found, wanted in zip(actual, expected, strict=True)
    )
