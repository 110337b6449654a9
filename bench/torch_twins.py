"""Untrained networks like the zoo's, for any batch. They need only torch and torchvision."""

from pathlib import Path

import torch
import torchvision

from model_zoo import BERT_VOCABULARY, Model


class SmallEncoder(torch.nn.Module):
    """The layers and sizes of MiniLM."""

    LAYERS, WIDTH, HEADS, POSITIONS = 6, 384, 12, 512

    def __init__(self) -> None:
        super().__init__()
        width, nn = self.WIDTH, torch.nn
        self.words = nn.Embedding(BERT_VOCABULARY, width)
        self.kinds = nn.Embedding(2, width)
        self.places = nn.Parameter(torch.randn(self.POSITIONS, width))
        self.layers = nn.ModuleList(
            nn.ModuleList(
                [
                    nn.Linear(width, 3 * width),
                    nn.Linear(width, width),
                    nn.LayerNorm(width),
                    nn.Sequential(
                        nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
                    ),
                    nn.LayerNorm(width),
                ]
            )
            for _ in range(self.LAYERS)
        )

    def forward(self, ids: torch.Tensor, mask: torch.Tensor, kinds: torch.Tensor) -> torch.Tensor:
        x = self.words(ids) + self.kinds(kinds) + self.places[: ids.shape[1]]
        bias = (mask[:, None, None, :] - 1).float() * 1e9
        for project, merge, first_norm, feed_forward, second_norm in self.layers:
            heads = project(x).reshape(x.shape[0], x.shape[1], 3, self.HEADS, -1)
            query, key, value = heads.permute(2, 0, 3, 1, 4).unbind(0)
            mixed = torch.nn.functional.scaled_dot_product_attention(query, key, value, bias)
            x = first_norm(x + merge(mixed.transpose(1, 2).flatten(2)))
            x = second_norm(x + feed_forward(x))
        return x


def export(model: Model, path: Path) -> torch.nn.Module:
    torch.manual_seed(0)
    is_image = model.group == "cnn"
    module = torchvision.models.get_model(model.name) if is_image else SmallEncoder()
    feed = model.inputs({**model.timed_sizes[0], "batch": 4})
    inputs = tuple(map(torch.from_numpy, feed.values()))
    # Without true statistics, a batch norm's output fades and any result would pass.
    for layer in module.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
    with torch.no_grad():
        module(*inputs)
    module.eval()
    axes = {name: {0: "batch"} for name in feed}
    torch.onnx.export(module, inputs, path, input_names=list(feed), dynamic_axes=axes, dynamo=False)
    return module
