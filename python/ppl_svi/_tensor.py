"""Tensors, with NumPy's operators, indexing and methods."""

import contextlib
import dis
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from ctypes import c_int64, c_void_p
from types import FrameType
from typing import Any, NoReturn, TypeAlias, Union

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _members
from ._catalogue import ROWS, register
from ._errors import InputError, TracedValueError
from ._library import call
from ._terms import Object, invoke

TensorLike: TypeAlias = Union["Tensor", ArrayLike, Sequence["TensorLike"]]
Axes: TypeAlias = int | Sequence[int] | None

#: NumPy's summaries of data, with or without "nan" before them. A prediction keeps their values.
_STATISTICS = {
    "sum",
    "mean",
    "std",
    "var",
    "min",
    "max",
    "median",
    "quantile",
    "percentile",
    "ptp",
    "average",
}

#: NumPy's and SciPy's names that differ from the catalogue's.
_RENAMED = {
    "absolute": "abs", "fabs": "abs", "arctan": "atan", "true_divide": "divide", "amax": "max",
    "amin": "min", "expit": "sigmoid", "gammaln": "lgamma", "psi": "digamma", "ndtr": "normal_cdf",
    "mod": "remainder", "concat": "concatenate",
}  # fmt: skip
_BITWISE = {"bitwise_and": "logical_and", "bitwise_or": "logical_or", "invert": "logical_not"}


def _apply(name: str, *arguments: Any, **keywords: Any) -> "Tensor":
    if name in _BITWISE:
        name = _BITWISE[name]
        _check_truths(arguments)
    result: Tensor = invoke(name, *arguments, **keywords)
    return result


def _check_truths(operands: Sequence[Any]) -> None:
    """Truths in the data arrive as 0 and 1. On other numbers, NumPy's operators act on bits."""
    for operand in operands:
        with contextlib.suppress(TracedValueError):
            if np.any(np.asarray(operand) > 1) or np.any(np.asarray(operand) < 0):
                raise TypeError("&, | and ~ take truths, not other numbers; compare them first")


def _binary(name: str) -> Callable[["Tensor", TensorLike], "Tensor"]:
    return lambda self, other: _apply(name, self, other)


def _reflected(name: str) -> Callable[["Tensor", TensorLike], "Tensor"]:
    return lambda self, other: _apply(name, other, self)


def _computed(value: Any, purpose: str) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(_computed(each, purpose) for each in value)
    return value._read(purpose) if isinstance(value, Tensor) else value


def _as_fitted(function: str, data: "Tensor", statistic: Any) -> Any:
    """A statistic of the data, or in a prediction the value that it had in the fit."""
    fitted = invoke("_statistic", function, data, statistic)
    return statistic if fitted is None else np.asarray(fitted._values(""))[()]


def _dispatch(function: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
    """A function that the catalogue lacks is left to NumPy, if its arguments can be computed."""
    owner = "linalg" if "linalg" in (getattr(function, "__module__", "") or "") else ""
    name = _RENAMED.get(function.__name__, function.__name__)
    if name in _BITWISE:
        return _apply(name, *arguments)
    if name in ROWS[owner] and not (name == "where" and len(arguments) == 1):
        return invoke(f"{owner}.{name}".lstrip("."), *arguments, **keywords)
    purpose = f"ppl has no {function.__name__} of its own, so write it with the functions it has"
    plain = {key: _computed(each, purpose) for key, each in keywords.items()}
    if name.removeprefix("nan") in _STATISTICS and arguments and isinstance(arguments[0], Tensor):
        result = function(
            arguments[0]._values(purpose), *_computed(arguments[1:], purpose), **plain
        )
        # Several quantiles are kept one by one, since their axis could pass for the rows.
        if name.endswith(("quantile", "percentile")) and np.ndim(
            plain.get("q", [*arguments, 0][1])
        ):
            return np.stack([_as_fitted(name, arguments[0], each) for each in result])
        return _as_fitted(name, arguments[0], result)
    return function(*_computed(arguments, purpose), **plain)


class Tensor(_members.Tensor):
    """A value in a model's graph. Making one computes nothing; `np.asarray` computes a constant."""

    __hash__ = object.__hash__

    @property
    def shape(self) -> tuple[Any, ...]:
        """Ints. A minibatch that is sometimes short has a tensor, which also serves in shapes."""
        return tuple(Size.of(each) if type(each) is _Length else each for each in self._shape)

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def size(self) -> Any:
        return math.prod(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self._dtype)

    @property
    def T(self) -> "Tensor":
        return _apply("transpose", self)

    @property
    def mT(self) -> "Tensor":
        """With the last two axes exchanged."""
        return _apply("swapaxes", self, -1, -2)

    __add__, __radd__ = _binary("add"), _reflected("add")
    __sub__, __rsub__ = _binary("subtract"), _reflected("subtract")
    __mul__, __rmul__ = _binary("multiply"), _reflected("multiply")
    __truediv__, __rtruediv__ = _binary("divide"), _reflected("divide")
    __floordiv__, __rfloordiv__ = _binary("floor_divide"), _reflected("floor_divide")
    __mod__, __rmod__ = _binary("remainder"), _reflected("remainder")
    __pow__, __rpow__ = _binary("power"), _reflected("power")
    __matmul__, __rmatmul__ = _binary("matmul"), _reflected("matmul")
    __and__, __rand__ = _binary("bitwise_and"), _reflected("bitwise_and")
    __or__, __ror__ = _binary("bitwise_or"), _reflected("bitwise_or")
    __lt__, __le__ = _binary("less"), _binary("less_equal")
    __gt__, __ge__ = _binary("greater"), _binary("greater_equal")

    def __eq__(self, other: TensorLike) -> "Tensor":  # type: ignore[override]
        return NotImplemented if other is None else _apply("equal", self, other)

    def __ne__(self, other: TensorLike) -> "Tensor":  # type: ignore[override]
        return NotImplemented if other is None else _apply("not_equal", self, other)

    def __neg__(self) -> "Tensor":
        return _apply("negative", self)

    def __pos__(self) -> "Tensor":
        return self

    def __abs__(self) -> "Tensor":
        return _apply("abs", self)

    def __invert__(self) -> "Tensor":
        return _apply("invert", self)

    def __getitem__(self, index: Any) -> "Tensor":
        """As in NumPy. A plate stands for the rows of its minibatch."""
        return _apply("Tensor._index", self, index if isinstance(index, tuple) else [index])

    def __setitem__(self, index: Any, value: Any) -> NoReturn:
        raise TypeError("a tensor cannot be changed; make another with where, stack or concatenate")

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("a tensor with no axes has no length")
        return int(self.shape[0])

    def __iter__(self) -> Iterator["Tensor"]:
        return (self[position] for position in range(len(self)))

    def sum(self, axis: Axes = None, keepdims: bool = False) -> "Tensor":
        return _apply("sum", self, axis, keepdims)

    def mean(self, axis: Axes = None, keepdims: bool = False) -> "Tensor":
        return _apply("mean", self, axis, keepdims)

    def max(self, axis: Axes = None, keepdims: bool = False) -> "Tensor":
        return _apply("max", self, axis, keepdims)

    def min(self, axis: Axes = None, keepdims: bool = False) -> "Tensor":
        return _apply("min", self, axis, keepdims)

    def any(self, axis: Axes = None, keepdims: bool = False) -> "Tensor":
        return _apply("any", self, axis, keepdims)

    def all(self, axis: Axes = None, keepdims: bool = False) -> "Tensor":
        return _apply("all", self, axis, keepdims)

    def var(self, axis: Axes = None, *, ddof: int = 0, keepdims: bool = False) -> "Tensor":
        return _apply("var", self, axis, ddof=ddof, keepdims=keepdims)

    def std(self, axis: Axes = None, *, ddof: int = 0, keepdims: bool = False) -> "Tensor":
        return _apply("std", self, axis, ddof=ddof, keepdims=keepdims)

    def argmax(self, axis: int | None = None) -> "Tensor":
        return _apply("argmax", self, axis)

    def cumsum(self, axis: int | None = None) -> "Tensor":
        return _apply("cumsum", self, axis)

    def clip(self, min: TensorLike | None = None, max: TensorLike | None = None) -> "Tensor":
        return _apply("clip", self, min, max)

    def astype(self, dtype: DTypeLike) -> "Tensor":
        return _apply("astype", self, np.dtype(dtype))

    def reshape(self, *shape: Any) -> "Tensor":
        return _apply("reshape", self, shape[0] if len(shape) == 1 else shape)

    def transpose(self, *axes: Any) -> "Tensor":
        return _apply("transpose", self, axes[0] if len(axes) == 1 else axes or None)

    def squeeze(self, axis: int | None = None) -> "Tensor":
        return _apply("squeeze", self, axis)

    def ravel(self) -> "Tensor":
        return self.reshape(-1)

    flatten = ravel

    def _values(self, purpose: str) -> NDArray[Any]:
        try:
            known: Tensor = invoke("eval", self)
        except InputError:
            raise TracedValueError(
                f"this tensor is traced, and has a value only as the fit runs; {purpose}"
            ) from None
        values = np.empty(known.shape)
        call("object_read", c_void_p(known._pointer), values.ctypes, c_int64(values.size))
        return values.astype(known.dtype, copy=False)

    def item(self) -> Any:
        return self._values("keep it a tensor, or record it with ppl.deterministic").item()

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __index__(self) -> int:
        purpose = "to index a list or an array by it, first make that a ppl.tensor"
        value = self._values(purpose)
        if value.ndim or value != int(value):
            raise TypeError(f"only one whole number can serve as an int; {purpose}")
        return int(value)

    def __bool__(self) -> bool:
        return bool(self._values("to branch on it use ppl.where, and to loop, ppl.while_loop"))

    def _read(self, purpose: str) -> NDArray[Any]:
        """The values, for NumPy to do with them what a prediction cannot follow."""
        invoke("_note_read", self)
        return self._values(purpose)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        purpose = "use ppl's functions on it, and make an array that it indexes a ppl.tensor"
        return np.asarray(self._read(purpose), dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        # NumPy passes `out` for `array += tensor` too, where the result replaces the array.
        if keywords.pop("out", None) is not None and _is_calling(sys._getframe(1)):
            raise TypeError(
                f"{ufunc.__name__} cannot write a tensor into `out`; use the value that it returns"
            )
        return _dispatch(
            getattr(ufunc, method) if method != "__call__" else ufunc, inputs, keywords
        )

    def __array_function__(self, function: Any, _types: Any, inputs: Any, keywords: Any) -> Any:
        if function in (np.shape, np.ndim):
            return getattr(self, function.__name__)
        return _dispatch(function, inputs, keywords)

    def __repr__(self) -> str:
        try:
            return f"Tensor({np.array2string(self._values(''), prefix='Tensor(')})"
        except TracedValueError:
            return f"<ppl.Tensor: traced, {self.dtype} of shape {self.shape}>"


def _is_calling(frame: FrameType) -> bool:
    """Whether the frame is in a call, and not in an operator."""
    return "CALL" in dis.opname[frame.f_code.co_code[frame.f_lasti]]


class Axis(Tensor):
    """The length of a minibatch that is sometimes short. It is a tensor, and serves in shapes."""

    def _values(self, purpose: str) -> NDArray[Any]:
        raise TracedValueError(
            "the last minibatch is short, so its length is a tensor and no int; build shapes from "
            "x.shape or the plate, or give the plate a batch that divides its size"
        )

    def __repr__(self) -> str:
        return f"<={invoke('Size._capacity', self)}"


class _Length(Object):
    """A `Size`, before its number has been read."""


class Size(int):
    """The length of an axis of the data, which lends that axis's labels to a plate."""

    _length: _Length

    @classmethod
    def of(cls, length: _Length) -> "Size":
        size = cls(invoke("Size._capacity", length))
        size._length = length
        return size

    def _in_library(self) -> Object:
        return self._length

    def __reduce__(self) -> tuple[type[int], tuple[int]]:
        return int, (int(self),)


register(Tensor, Axis)
Object._makers["Size"] = _Length._at
