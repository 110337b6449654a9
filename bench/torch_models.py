"""Builds the zoo's networks in PyTorch, ready for export."""

from dataclasses import dataclass, field

import numpy as np
import timm
import torch
import torchvision
import transformers

from model_zoo import cache_names, image_inputs


@dataclass
class Network:
    module: torch.nn.Module
    output_names: list[str]
    # For each input or output, the names of its dynamic axes.
    dynamic_axes: dict[str, dict[int, str]] = field(default_factory=dict)


class Encoder(torch.nn.Module):
    """A text encoder with positional tensors for inputs and outputs."""

    def __init__(self, repository: str) -> None:
        super().__init__()
        self.model = transformers.AutoModel.from_pretrained(repository)

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        input_ids, attention_mask, token_type_ids = inputs
        result = self.model(input_ids, attention_mask=attention_mask, token_type_ids=token_type_ids)
        return result.last_hidden_state, result.pooler_output


class Decoder(torch.nn.Module):
    """A language model whose KV cache goes in and out as plain tensors."""

    def __init__(self, repository: str) -> None:
        super().__init__()
        self.model = transformers.AutoModelForCausalLM.from_pretrained(repository)

    def forward(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        input_ids, attention_mask, position_ids, *past = inputs
        cache = transformers.DynamicCache(config=self.model.config)
        for layer, keys, values in zip(cache.layers, past[::2], past[1::2], strict=True):
            # update() would trace a concatenation with an empty tensor of another rank.
            layer.lazy_initialization(keys, values)
            layer.keys, layer.values = keys, values
        logits = self.model(
            input_ids,
            attention_mask=attention_mask,
            position_ids=position_ids,
            past_key_values=cache,
        ).logits
        return logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))


class Transcriber(torch.nn.Module):
    """Whisper's decoder with its output layer, and without a KV cache."""

    def __init__(self, repository: str) -> None:
        super().__init__()
        self.model = transformers.WhisperForConditionalGeneration.from_pretrained(repository)

    def forward(self, input_ids: torch.Tensor, audio: torch.Tensor) -> tuple[torch.Tensor, ...]:
        # Without a mask, transformers looks for packed sequences with an op that has no export.
        mask = torch.ones_like(input_ids)
        result = self.model(
            decoder_input_ids=input_ids,
            decoder_attention_mask=mask,
            encoder_outputs=(audio,),
            use_cache=False,
        )
        return (result.logits,)


class Fields(torch.nn.Module):
    """A model of one input, with the named fields of its result for outputs."""

    def __init__(self, model: torch.nn.Module, names: list[str]) -> None:
        super().__init__()
        self.model, self.names = model, names

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, ...]:
        result = self.model(x)
        return tuple(result[name] for name in self.names)


class Detector(torch.nn.Module):
    """An untrained detector of torchvision, with the named fields of one image's result."""

    def __init__(self, architecture: str, names: list[str], **options: float) -> None:
        super().__init__()
        self.names = names
        self.model = torchvision.models.get_model(architecture, weights_backbone=None, **options)
        make_weights_matter(self.model.backbone)

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, ...]:
        result = self.model(x)[0]
        return tuple(result[name] for name in self.names)


def make_weights_matter(module: torch.nn.Module) -> None:
    """Replaces initial values that would hide a wrong result in an untrained network."""
    with torch.no_grad():
        for name, parameter in module.named_parameters():
            if name.endswith("layer_scale"):
                # ConvNeXt starts at 1e-6, which switches every block off.
                parameter.uniform_(0.25, 0.75)
            elif parameter.ndim == 1:
                # Biases start at 0 and norm scales at 1, where dropping them changes nothing.
                parameter.add_(torch.randn_like(parameter), alpha=0.02)

        # With the default statistics, the signal fades or explodes from layer to layer.
        module.eval()
        for layer in module.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.momentum = 1.0
                layer.train()
        batch = image_inputs(np.random.default_rng(2), batch=8, height=224, width=224)
        module(torch.from_numpy(batch["input"]))


def untrained_classifier(architecture: str) -> torch.nn.Module:
    if architecture in torchvision.models.list_models():
        module = torchvision.models.get_model(architecture)
    else:
        module = timm.create_model(architecture)
    make_weights_matter(module)
    return module


def build(name: str) -> Network:
    """The network of a zoo model, named without its exporter's suffix."""
    torch.manual_seed(0)
    batch, tokens = {0: "batch"}, {0: "batch", 1: "length"}
    match name:
        case "resnet18_trained" | "resnet50_trained":
            weights = name.replace("_trained", ".a1_in1k")
            return Network(timm.create_model(weights, pretrained=True), ["output"])
        case "resnet50_dynamic":
            axes = {"input": {0: "batch", 2: "height", 3: "width"}, "output": batch}
            return Network(untrained_classifier("resnet50"), ["output"], axes)
        case "shufflenet_v2_x1_0_dynamic" | "convnext_tiny" | "vit_small_patch16_224":
            module = untrained_classifier(name.removesuffix("_dynamic"))
            return Network(module, ["output"], {"input": batch, "output": batch})
        case "bert_base":
            axes = dict.fromkeys(["input_ids", "attention_mask", "token_type_ids"], tokens)
            outputs = {"last_hidden_state": tokens, "pooler_output": batch}
            return Network(Encoder("google-bert/bert-base-uncased"), [*outputs], axes | outputs)
        case "distilgpt2":
            axes = dict.fromkeys(["input_ids", "position_ids"], tokens)
            axes["attention_mask"] = {0: "batch", 1: "past + length"}
            axes |= {past: {0: "batch", 2: "past"} for past in cache_names("past_key_values")}
            outputs = {"logits": tokens}
            outputs |= {part: {0: "batch", 2: "past + length"} for part in cache_names("present")}
            return Network(Decoder("distilbert/distilgpt2"), [*outputs], axes | outputs)
        case "whisper_encoder":
            module = transformers.WhisperModel.from_pretrained("openai/whisper-tiny").encoder
            names = ["last_hidden_state"]
            axes = dict.fromkeys(["input_features", *names], batch)
            return Network(Fields(module, names), names, axes)
        case "whisper_decoder":
            axes = {"input_ids": tokens, "encoder_hidden_states": batch, "logits": tokens}
            return Network(Transcriber("openai/whisper-tiny"), ["logits"], axes)
        case "detr":
            module = transformers.DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")
            names = ["logits", "pred_boxes"]
            axes = {"input": {0: "batch", 2: "height", 3: "width"}} | dict.fromkeys(names, batch)
            return Network(Fields(module, names), names, axes)
        case "ssdlite":
            names = ["boxes", "scores", "labels"]
            return Network(Detector("ssdlite320_mobilenet_v3_large", names), names)
        case "mask_rcnn":
            names = ["boxes", "scores", "labels", "masks"]
            # Untrained scores lie near 1/91, below the default threshold.
            return Network(Detector("maskrcnn_resnet50_fpn", names, box_score_thresh=0.012), names)
        case _:
            return Network(untrained_classifier(name), ["output"])
