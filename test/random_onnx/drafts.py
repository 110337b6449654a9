"""An ONNX graph under construction, and what is known of its values."""

import itertools
from dataclasses import dataclass, replace

import numpy as np
from onnx import helper, numpy_helper

F32, I64, BOOL = np.dtype("float32"), np.dtype("int64"), np.dtype("bool")


@dataclass(frozen=True)
class Tensor:
    name: str
    dtype: np.dtype
    # Numbers, and names that stand for equal sizes. None if the rank varies.
    shape: tuple | None
    # Whether it holds small whole numbers, which no two runtimes round apart. Only such a
    # tensor may decide a comparison, an index or a size.
    is_exact: bool = True

    @property
    def rank(self):
        return None if self.shape is None else len(self.shape)

    def declared(self):
        return helper.make_tensor_value_info(
            self.name, helper.np_dtype_to_tensor_dtype(self.dtype), None
        )


class NoFit(Exception):
    """A step found no operand that it can take."""


class Draft:
    def __init__(self, random, outer=None):
        self.random = random
        self.nodes = []
        self.tensors = list(outer.tensors) if outer else []
        self.depth = outer.depth + 1 if outer else 0
        self.numbers = outer.numbers if outer else itertools.count()

    def fresh(self, prefix="v"):
        return f"{prefix}{next(self.numbers)}"

    def op(self, kind, *inputs, outputs=1, **attributes):
        """Gives the output's name, or a list of several. Inputs may be constants."""
        names = [self.name_of(each) for each in inputs]
        made = [self.fresh() for _ in range(outputs)]
        self.nodes.append(helper.make_node(kind, names, made, **attributes))
        return made[0] if outputs == 1 else made

    def name_of(self, value):
        if isinstance(value, Tensor | str):
            return getattr(value, "name", value)
        array = np.asarray(value, I64) if isinstance(value, list) else np.asarray(value)
        return self.op("Constant", value=numpy_helper.from_array(array))

    def keep(self, name, like, **changes):
        """Offers a value to later steps."""
        self.tensors.append(replace(like, name=name, **changes))
        return self.tensors[-1]

    def pick(self, dtype=F32, least_rank=None, exact=False, where=lambda _: True):
        """Prefers a recent tensor. With `least_rank`, one whose rank is known."""
        fitting = [
            each
            for each in self.tensors
            if each.dtype == dtype
            and (each.is_exact or not exact)
            and (least_rank is None or (each.rank is not None and least_rank <= each.rank <= 4))
            and where(each)
        ]
        if not fitting:
            raise NoFit
        return fitting[-1] if self.random.random() < 0.5 else self.random.choice(fitting)

    def axis_of(self, x):
        return self.random.randrange(x.rank)

    def resized(self, x, axis, size=None):
        """The shape of `x` with another size on one axis, by default an unknown one."""
        return (*x.shape[:axis], self.fresh("d") if size is None else size, *x.shape[axis + 1 :])

    def weights(self, *shape):
        values = [self.random.randint(-2, 2) for _ in range(np.prod(shape, dtype=int))]
        return np.array(values, F32).reshape(shape)

    def small(self, value):
        """Keeps sums and products exact."""
        return self.op("Clip", value, F32.type(-9), F32.type(9))

    def as_graph(self, inputs, outputs):
        return helper.make_graph(self.nodes, self.fresh("g"), inputs, outputs)
