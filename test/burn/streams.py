"""Writes Burn's operations in their serde JSON form."""

import json
from dataclasses import dataclass

import numpy as np
import safetensors.numpy

import rlx


@dataclass
class Tensor:
    id: int
    shape: tuple
    dtype: np.dtype


def serde(tensor):
    kind, bits = tensor.dtype.kind, tensor.dtype.itemsize * 8
    return {
        "id": {"value": tensor.id},
        "shape": {"dims": tensor.shape},
        "status": "ReadOnly",
        "dtype": {"Bool": "Native"} if kind == "b" else f"{kind.upper()}{bits}",
    }


class Stream:
    def __init__(self):
        self.operations, self.feed, self.weights, self.count = [], {}, {}, 0

    def tensor(self, shape, dtype=np.float32):
        self.count += 1
        return Tensor(self.count - 1, shape, np.dtype(dtype))

    def init(self, array, is_weight=False):
        out = self.tensor(array.shape, array.dtype)
        (self.weights if is_weight else self.feed)[str(out.id)] = array
        self.operations.append({"Init": {"out": out}})
        return out

    def op(self, name, out=None, **fields):
        """`name` is FAMILY.VARIANT, and `out` a tensor or the shape of an f32 one."""
        family, variant = name.split(".")
        if out is not None:
            fields["out"] = out = out if isinstance(out, Tensor) else self.tensor(out)
        content = {variant: fields}
        paired = {"NumericFloat": "F32", "NumericInt": "I64", "Float": "F32"}
        self.operations.append({family: [paired[family], content] if family in paired else content})
        return out

    def save(self, folder, **graph):
        root = {"operations": self.operations, **graph} if graph else self.operations
        (folder / "stream.json").write_text(json.dumps(root, default=serde))
        if self.weights:
            safetensors.numpy.save_file(self.weights, folder / "stream.safetensors")
        return folder / "stream.json"

    def run(self, folder):
        return rlx.InferenceSession(self.save(folder)).run(None, self.feed)
