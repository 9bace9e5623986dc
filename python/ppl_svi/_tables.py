"""Labels and columns, from pandas or from plain sequences."""

import datetime
import itertools
from collections.abc import Iterable
from ctypes import byref, pointer
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _library
from ._errors import InputError
from ._library import Handle
from ._matrices import describe, numbers


def spelt(label: Any) -> str:
    """As a CSV file would have it. What is missing is empty."""
    if isinstance(label, str):
        return label
    if isinstance(label, bytes):
        return label.decode(errors="replace")
    if label is None or str(label) in ("nan", "NaT", "<NA>"):
        return ""
    if isinstance(label, float | np.floating) and float(label).is_integer():
        return str(int(label))
    if isinstance(label, np.datetime64):
        return spelt(label.astype("datetime64[us]").item())
    if isinstance(label, datetime.datetime):
        return str(label).removesuffix(" 00:00:00")
    if isinstance(label, tuple):
        return ", ".join(map(spelt, label))
    return str(label)


def _spelt_all(labels: Any) -> list[str]:
    """pandas gives out its float32 as Python's floats, which have more digits."""
    is_real = hasattr(labels, "to_numpy") and labels.dtype.kind == "f"
    return [spelt(label) for label in (labels.to_numpy() if is_real else labels)]


def _has_text(labels: Iterable[Any]) -> bool:
    return any(isinstance(label, str | bytes) for label in labels)


def set_axis(
    data: Handle,
    axis: int,
    plate: Any = None,
    labels: Iterable[Any] | None = None,
    counts_from_zero: bool = False,
) -> None:
    about = _library.Axis(counts_from_zero=counts_from_zero)
    if isinstance(plate, str):
        about.plate = _library.encoded(plate)
    if labels is not None:
        texts = _spelt_all(labels)
        if _has_text(labels):
            data.textual[axis] = plate
        about.labels, about.count = _library.text_list(texts), len(texts)
    _library.call("data_set_axis", data, axis, byref(about))


def _only_counts(index: Any) -> bool:
    return index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))


def has_numbers_as_labels(values: Any) -> bool:
    """As after sorting or filtering a frame."""
    if not hasattr(values, "iloc"):
        return False
    return values.index.dtype.kind in "iu" and not _only_counts(values.index)


def check_paired(named: Iterable[tuple[str, Any, Any]]) -> None:
    """Of (name, plate, values). Rows whose index repeats can be paired only with the same index."""
    indexed = [
        (name, plate, values.index) for name, plate, values in named if hasattr(values, "iloc")
    ]
    for (first, plate, index), (second, other_plate, other) in itertools.combinations(indexed, 2):
        is_same_plate = (plate or index.name or "row") == (other_plate or other.name or "row")
        if is_same_plate and not (index.is_unique and other.is_unique) and not index.equals(other):
            raise InputError(
                f'the rows of "{first}" and "{second}" cannot be paired: their indexes differ, and '
                "one repeats itself, as after pandas.concat. Give both an index without repeats, "
                "as with ignore_index=True, before either is sorted"
            )


def set_index(
    data: Handle, axis: int, index: Any, plate: str | None = None, by_label: bool = False
) -> None:
    """An index that repeats itself labels nothing; nor, unless `by_label`, one that only counts."""
    only_counts = _only_counts(index)
    labels = None if (only_counts and not by_label) or not index.is_unique else index
    set_axis(data, axis, plate or index.name, labels, counts_from_zero=only_counts)


def _coded(values: Iterable[Any]) -> tuple[NDArray[Any], list[str]]:
    codes: dict[str, int] = {}
    positions = [codes.setdefault(spelt(value), len(codes)) for value in values]
    return np.array(positions, np.int32), list(codes)


def _is_all_numbers(values: Iterable[Any]) -> bool:
    return all(
        (isinstance(x, int | float | np.number) and not isinstance(x, bool)) or not spelt(x)
        for x in values
    )


def _contents(column: Any) -> tuple[NDArray[Any], list[str] | None]:
    """Numbers, or else codes and their texts."""
    dtype = getattr(column, "dtype", None)
    if hasattr(dtype, "categories"):
        categorical = getattr(column, "array", column)
        return categorical.codes, _spelt_all(categorical.categories)
    if hasattr(column, "to_numpy") and dtype is not None and dtype.kind in "biuf":
        if isinstance(dtype, np.dtype):
            return numbers(column), None
        if dtype.kind == "b":
            return _coded(column)
        real = dtype.numpy_dtype if dtype.kind == "f" else float
        return numbers(column.to_numpy(real, na_value=np.nan)), None
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return numbers(column), None
    if _is_all_numbers(column):
        return np.array([value if spelt(value) else np.nan for value in column], float), None
    return _coded(column)


def add_column(data: Handle, axis: int, name: Any, column: Any) -> None:
    values, categories = _contents(column)
    described = _library.Column(
        name=_library.encoded(spelt(name)), values=pointer(describe(values))
    )
    if categories is not None:
        described.categories = _library.text_list([*categories, ""])
        described.category_count = len(categories)
        if _has_text(getattr(getattr(column, "dtype", None), "categories", column)):
            data.textual[spelt(name)] = spelt(name)
        described.categories_are_labels = hasattr(getattr(column, "dtype", None), "categories")
    _library.call("data_add_column", data, axis, byref(described))
    data.borrowed.append(values)


def add_columns(data: Handle, axis: int, frame: Any) -> None:
    for name, column in frame.items():
        add_column(data, axis, name, column)
