"""Each of Burn's operations, against NumPy or against ONNX Runtime on its ONNX twin."""

import math
from functools import partial

import burn_layer_cases  # noqa: F401
import numpy as np
import pytest
from burn_cases import CASES, RNG, SMALL, SPECIAL, UNIT, K, P, Q, X, Y, as_list, case, stream_of
from numpy.lib.stride_tricks import sliding_window_view
from small_models import assert_same, floats, ints
from streams import Stream

CIRCULAR = ["Cos", "Cosh", "Sin", "Sinh", "Tan", "Tanh", "ArcCos", "ArcSin", "ArcSinh", "ArcTan"]
for name in ["Exp", "Log", "Log1p", "Sqrt", *CIRCULAR]:
    case(f"Float.{name}", getattr(np, name.lower())(UNIT), input=UNIT)
for name in ["Round", "Floor", "Ceil", "Trunc", "IsNan", "IsInf"]:
    case(f"Float.{name}", getattr(np, name.lower())(SPECIAL * 1.25), input=SPECIAL * 1.25)
case("Float.ArcTanh", np.arctanh(UNIT), input=UNIT)
case("Float.ArcCosh", np.arccosh(UNIT + 1), input=UNIT + 1)
case("Float.Erf", floats(np.vectorize(math.erf)(X)), input=X)
case("Float.Recip", 1 / X, input=X)
case("Float.Powf", abs(X) ** Y, lhs=abs(X), rhs=Y)
case("Float.PowfScalar", UNIT**1.5, lhs=UNIT, rhs={"Float": 1.5})
case(
    "Float.ArcTan2", np.arctan2(SPECIAL[:, None], SPECIAL), lhs=SPECIAL[:, None], rhs=SPECIAL[None]
)
SIDES = np.append(SPECIAL, floats([3e30, 4e30]))
case("Float.Hypot", np.hypot(SIDES[:, None], SIDES), lhs=SIDES[:, None], rhs=SIDES[None])
case("Float.IntoInt", ints(X * 5), input=X * 5)
case("Float.Matmul", X @ Y.mT, lhs=X, rhs=Y.mT)
case("Float.Cross", np.cross(X, X**2, axis=1), lhs=X, rhs=X**2, dim=1)

ARITHMETIC = {"Add": np.add, "Sub": np.subtract, "Mul": np.multiply, "Div": np.divide}
for name, function in (ARITHMETIC | {"Rem": np.mod}).items():
    case(f"NumericFloat.{name}", function(X, Y), lhs=X, rhs=Y)
    case(f"NumericFloat.{name}Scalar", function(X, -0.75), lhs=X, rhs={"Float": -0.75})
ORDERS = {"Greater": np.greater, "GreaterEqual": np.greater_equal, "Lower": np.less}
for name, function in (ORDERS | {"LowerEqual": np.less_equal}).items():
    case(f"NumericInt.{name}", function(SMALL, SMALL.T), lhs=SMALL, rhs=SMALL.T)
    case(f"NumericInt.{name}Elem", function(SMALL, 2), lhs=SMALL, rhs={"Float": 2.9})
case("NumericFloat.Powi", floats(-UNIT) ** floats(SMALL), lhs=-UNIT, rhs=SMALL)
case("NumericInt.PowiScalar", K**3, lhs=K, rhs={"Int": 3})
case("NumericInt.Abs", abs(K), input=K)
case("NumericInt.Full", ints([7, 7]), value={"UInt": 7})
case("NumericFloat.Clamp", X.clip(-1, 0.5), tensor=X, min={"Int": -1}, max={"Float": 0.5})
for name in ["Mean", "Sum", "Prod", "Max", "Min", "MaxAbs"]:
    fold = partial(getattr(np, name.lower().removesuffix("abs")), abs(X) if "Abs" in name else X)
    case(f"NumericFloat.{name}", fold().reshape(1), input=X)
    case(f"NumericFloat.{name}Dim", fold(1, keepdims=True), input=X, axis=1, accumulator_len=1)
for name, function in {"Max": np.argmax, "Min": np.argmin}.items():
    found = function(X, 1, keepdims=True)
    case(f"NumericFloat.Arg{name}", found.astype("i4"), input=X, axis=1, accumulator_len=1)
    both = [np.take_along_axis(X, found, 1), found]
    case(f"NumericFloat.{name}DimWithIndices", both, tensor=X, dim=1)
case("NumericFloat.TopK", -np.sort(-X)[..., :2], input=X, axis=2, accumulator_len=2)
case("NumericFloat.ArgTopK", np.argsort(-X)[..., :2], input=X, axis=2, accumulator_len=2)
for name, fold in {"Sum": np.add, "Prod": np.multiply, "Min": np.fmin, "Max": np.fmax}.items():
    case(f"NumericFloat.Cum{name}", fold.accumulate(X, 1), input=X, axis=1)
for family, x in {"NumericFloat": X, "NumericInt": K}.items():
    case(f"{family}.Neg", -x, input=x)
    case(f"{family}.Sign", np.sign(x), input=x)
    case(f"{family}.ClampMin", x.clip(1), lhs=x, rhs={"Int": 1})
    case(f"{family}.ClampMax", x.clip(None, 1), lhs=x, rhs={"Int": 1})
case("NumericFloat.SumDims", X.sum((0, 2), keepdims=True), input=X, axes=[2, 0])
for descending in (False, True):
    order = np.argsort(-X if descending else X, 1)
    y, fields = np.take_along_axis(X, order, 1), {"input": X, "dim": 1, "descending": descending}
    case("NumericFloat.Sort", y, **fields)
    case("NumericFloat.ArgSort", order.astype("i4"), **fields)
    case("NumericFloat.SortWithIndices", [y, order], **fields)
BEST = [-np.sort(-X)[..., :2], np.argsort(-X)[..., :2].astype("i4")]
case("NumericFloat.TopKWithIndices", BEST, tensor=X, dim=2, k=2)
ENDS = [[0, 0], [2, 1], [0, 3]]
for mode in ("Reflect", "Edge"):
    case("NumericFloat.Pad", np.pad(X, ENDS, mode.lower()), input=X, padding=ENDS, mode=mode)
SEVENS = {"padding": ENDS[1:], "mode": {"Constant": {"Float": 7.0}}}
case("NumericInt.Pad", np.pad(K, ENDS[1:], constant_values=7), input=K, **SEVENS)

BITS = {"And": np.bitwise_and, "Or": np.bitwise_or, "Xor": np.bitwise_xor}
for name, function in (BITS | {"LeftShift": np.left_shift, "RightShift": np.right_shift}).items():
    case(f"Int.Bitwise{name}", function(K, SMALL), lhs=K, rhs=SMALL)
    case(f"Int.Bitwise{name}Scalar", function(K, 3), lhs=K, rhs={"Int": 3})
case("Int.BitwiseNot", ~K, input=K)
case("Int.IntoFloat", floats(K), input=K)
case("Int.Matmul", K @ SMALL.T, lhs=K, rhs=SMALL.T)
case("Bool.IntoFloat", floats(P), input=P)
case("Bool.IntoInt", ints(P), input=P)
case("Bool.Not", ~P, input=P)
case("Bool.And", P & Q, lhs=P, rhs=Q)
case("Bool.Or", P | Q, lhs=P, rhs=Q)
case("Bool.Xor", P ^ Q, lhs=P, rhs=Q)

case("BaseFloat.Reshape", X.reshape(6, 4), input=X)
case("BaseFloat.Expand", np.broadcast_to(Y, (5, 2, 3, 4)), input=Y)
case("BaseBool.SwapDims", P.swapaxes(0, 2), input=P, dim1=0, dim2=2)
case("BaseFloat.Permute", X.transpose(1, 2, 0), input=X, axes=[1, 2, 0])
case("BaseFloat.Flip", X[::-1, :, ::-1], input=X, axes=[0, 2])
case("BaseFloat.Unfold", sliding_window_view(X.T, 2, 0)[::2], input=X.T, dim=0, size=2, step=2)
case("BaseFloat.MaskWhere", np.where(P, Y, X), tensor=X, mask=P, value=Y)
case("BaseFloat.MaskFill", np.where(Q, 9, X), tensor=X, mask=Q, value={"Float": 9})
case("BaseBool.Equal", P == Q, lhs=P, rhs=Q)
case("BaseInt.EqualElem", SMALL == 2, lhs=SMALL, rhs={"Int": 2})
case("BaseFloat.NotEqual", SPECIAL[:, None] != SPECIAL, lhs=SPECIAL[:, None], rhs=SPECIAL[None])
case("BaseInt.NotEqualElem", SMALL != 2, lhs=SMALL, rhs={"Int": 2})
SPARSE = floats([[0, 0], [0, 0.5], [-256, 0.25]])
for name, fold in {"All": np.all, "Any": np.any}.items():
    for x in (SPARSE[:1], SPARSE, SPARSE[2:]):
        case(f"BaseFloat.{name}", fold(x).reshape(1), input=x)
    for family, x in {"BaseFloat": SPARSE, "BaseBool": SPARSE != 0}.items():
        case(f"{family}.{name}Dim", fold(x, 1, keepdims=True), input=x, axis=1, accumulator_len=1)
case("BaseFloat.RepeatDim", np.tile(X, (1, 2, 1)), tensor=X, dim=1, times=2)
case("BaseFloat.Cat", np.concat([X, Y], 1), tensors=[X, Y], dim=1)
case("BaseFloat.Cast", X.astype("f2"), input=X)
for name, value in {"Empty": 0, "Zeros": 0, "Ones": 1}.items():
    case(f"BaseInt.{name}", ints([value] * 3))


def updated(index, values, function=None):
    result = X.copy()
    if function:
        function.at(result, index, values)
    else:
        result[index] = values
    return result


RANGES = [{"start": a, "end": b, "step": c} for a, b, c in [(-1, None, 1), (0, 9, 2), (0, 4, -2)]]
CUT, ROWS, PICKS = np.s_[-1:, ::2, 3::-2], ints([2, 0, 2]), ints(RNG.integers(0, 3, (2, 3, 4)))
TUPLES, ALONG = ints([[1, 2], [0, 0]]), (np.arange(2)[:, None, None], PICKS, np.arange(4))
case("BaseFloat.Slice", X[CUT], tensor=X, ranges=RANGES)
case("BaseFloat.SliceAssign", updated(CUT, -X[CUT]), tensor=X, ranges=RANGES, value=-X[CUT])
case("BaseFloat.Select", X[:, ROWS], tensor=X, dim=1, indices=ROWS.astype("i4"))
case("BaseFloat.Gather", X[ALONG], tensor=X, dim=1, indices=PICKS)
case("BaseFloat.GatherNd", X[*TUPLES.T], data=X, indices=TUPLES)
UPDATES = {"Assign": None, "Add": np.add, "Mul": np.multiply, "Min": np.fmin, "Max": np.fmax}
for name, function in UPDATES.items():
    common = {"tensor": X, "dim": 1, "value": X**2, "update": name}
    case("BaseFloat.Scatter", updated(ALONG, X**2, function), indices=PICKS, **common)
    by_rows = updated(np.s_[:, ROWS], X**2, function)
    case("BaseFloat.SelectAssign", by_rows, indices=ROWS, **common)
    by_tuples = updated(tuple(TUPLES.T), Y[:, 0], function)
    case("BaseFloat.ScatterNd", by_tuples, data=X, indices=TUPLES, values=Y[:, 0], reduction=name)


@pytest.mark.parametrize(("name", "expected", "fields"), CASES)
def test_operation(name, expected, fields, tmp_path):
    results = stream_of(name, expected, fields).run(tmp_path)
    for actual, wanted in zip(results, as_list(expected), strict=True):
        assert_same(actual, wanted)


@pytest.mark.parametrize(
    ("name", "distribution", "mean", "deviation"),
    [
        ("Float.Random", "Default", 0.5, 12**-0.5),
        ("Float.Random", {"Bernoulli": 0.2}, 0.2, 0.4),
        ("Float.Random", {"Uniform": [-1, 5]}, 2, 3**0.5),
        ("Float.Random", {"Normal": [3, 2]}, 3, 2),
        ("NumericInt.IntRandom", {"Uniform": [-2, 2]}, -0.5, 1.25**0.5),
        ("NumericInt.IntRandom", {"Uniform": [-2.9, 2.9]}, -0.5, 1.25**0.5),
        # Truncated, these are -1 and 0 in equal shares.
        ("NumericInt.IntRandom", {"Normal": [-1, 0.1]}, -0.5, 0.5),
    ],
)
def test_random(name, distribution, mean, deviation, tmp_path):
    stream = Stream()
    for _ in range(2):
        out = stream.tensor([50_000], "i4" if "Int" in name else "f4")
        stream.op(name, out, distribution=distribution)
    a, b = stream.run(tmp_path)
    assert (a.mean(), a.std()) == pytest.approx((mean, deviation), abs=0.03 * deviation)
    assert abs(np.corrcoef(a, b)[0, 1]) < 0.03
