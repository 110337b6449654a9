"""Trains a small CNN on handwritten digits and writes it, with samples, beside this script.

digits.onnx maps "image" [batch, 1, 8, 8], with pixels from 0 to 1, to "logits" [batch, 10].
images.npy and labels.npy hold two samples of each digit that training never saw.

The data is scikit-learn's copy of "Optical Recognition of Handwritten Digits" by E. Alpaydin
and C. Kaynak, from the UCI Machine Learning Repository.

bench/export_models.py says how to install the packages that this needs.
"""

from pathlib import Path

import numpy as np
import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import nn

FOLDER = Path(__file__).parent
EPOCHS = 30
BATCH = 64


def make_network() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(1, 16, 3, padding=1, bias=False),
        nn.BatchNorm2d(16),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(16, 32, 3, padding=1, bias=False),
        nn.BatchNorm2d(32),
        nn.ReLU(),
        nn.AvgPool2d(2),
        nn.Flatten(),
        nn.Linear(32 * 2 * 2, 10),
    )


def train(network: nn.Module, images: torch.Tensor, labels: torch.Tensor) -> None:
    optimizer = torch.optim.AdamW(network.parameters(), lr=1e-2)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, EPOCHS)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(images)).split(BATCH):
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(images[rows]), labels[rows]).backward()
            optimizer.step()
        schedule.step()
    network.eval()


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    digits = load_digits()
    images = (digits.images[:, None] / 16).astype(np.float32)
    train_images, test_images, train_labels, test_labels = train_test_split(
        images, digits.target.astype(np.int64), test_size=0.2, random_state=0
    )

    network = make_network()
    train(network, torch.from_numpy(train_images), torch.from_numpy(train_labels))
    predictions = network(torch.from_numpy(test_images)).argmax(1).numpy()
    print(f"{(predictions == test_labels).sum()} of {len(test_labels)} held-out digits are right")

    torch.onnx.export(
        network,
        (torch.from_numpy(test_images),),
        FOLDER / "digits.onnx",
        input_names=["image"],
        output_names=["logits"],
        dynamic_axes={"image": {0: "batch"}, "logits": {0: "batch"}},
        opset_version=17,
        dynamo=False,
        # Leaves the batch norms for rlx to fold.
        do_constant_folding=False,
    )
    samples = [np.flatnonzero(test_labels == digit)[i] for i in range(2) for digit in range(10)]
    np.save(FOLDER / "images.npy", test_images[samples])
    np.save(FOLDER / "labels.npy", test_labels[samples])


if __name__ == "__main__":
    main()
