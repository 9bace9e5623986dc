"""Arrays whose axes are plates."""

import ctypes
import functools
import re
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._errors import optional
from ._library import Handle, decoded, library


def as_in_file(labels: list[Any]) -> list[Any]:
    """As ints if all are whole numbers in their plain spelling."""
    is_whole = re.compile(r"0|-?[1-9][0-9]{0,17}").fullmatch
    return [int(label) for label in labels] if all(map(is_whole, map(str, labels))) else labels


class _Memory:
    """Lets NumPy view the numbers of a handle, and keeps that alive."""

    def __init__(self, handle: Handle, shape: tuple[int, ...]) -> None:
        self.handle = handle
        self.__array_interface__ = {
            "data": (library.ppl_values_numbers(handle), False),
            "shape": shape,
            "typestr": np.dtype(ctypes.c_double).str,
            "version": 3,
        }


class Labelled:
    """`values`, with a plate in `dims` and its labels in `coords` for each axis."""

    __module__ = "ppl_svi"

    def __init__(self, name: str, handle: Handle) -> None:
        handle.borrowed.clear()
        axes = range(library.ppl_values_rank(handle))
        shape = tuple(library.ppl_values_length(handle, axis) for axis in axes)
        self._handle = handle
        self._textual = set(handle.textual)
        self.name = name
        self.dims = tuple(decoded(library.ppl_values_plate(handle, axis)) for axis in axes)
        self.values: NDArray[np.float64] = np.asarray(_Memory(handle, shape))

    @functools.cached_property
    def _labels(self) -> list[list[Any]]:
        lists = []
        for axis, length in enumerate(self.values.shape):
            texts = library.ppl_values_labels(self._handle, axis)[:length]
            labels = [decoded(text) for text in texts]
            is_text = self.dims[axis].rstrip("'") in self._textual
            lists.append(labels if is_text else as_in_file(labels))
        return lists

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("name", "dims", "values", "_labels")}

    @property
    def coords(self) -> dict[str, list[Any]]:
        """Labels that are all whole numbers come as ints, unless they were given as text."""
        return dict(zip(self.dims, self._labels, strict=True))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.values, dtype) if copy else np.asarray(self.values, dtype)

    def __repr__(self) -> str:
        axes = ", ".join(f"{d}: {n}" for d, n in zip(self.dims, self.values.shape, strict=True))
        return f"{self.name}[{axes}]\n{self.values!r}"

    def to_xarray(self) -> Any:
        """A DataArray. A plate named like the variable gets "_" added, as in posterior.nc."""
        dims: list[str] = []
        for plate in self.dims:
            while plate == self.name or plate in dims:
                plate += "_"
            dims.append(plate)
        coords = dict(zip(dims, self._labels, strict=True))
        return optional("xarray", "to_xarray").DataArray(self.values, coords, dims, self.name)

    def to_pandas(self) -> Any:
        """A number, a Series, or a DataFrame whose columns are the last axis."""
        pandas = optional("pandas", "A DataFrame")
        if not self.dims:
            return float(self.values)
        *rows, columns = (
            pandas.Index(labels, name=plate)
            for plate, labels in zip(self.dims, self._labels, strict=True)
        )
        if not rows:
            return pandas.Series(self.values, columns, name=self.name)
        index = rows[0] if len(rows) == 1 else pandas.MultiIndex.from_product(rows)
        return pandas.DataFrame(self.values.reshape(len(index), -1), index, columns)
