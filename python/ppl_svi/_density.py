"""A model as a function of one vector, for other samplers."""

import json
import math
from ctypes import byref, c_double, c_int64, c_void_p
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import InputError
from ._library import Handle, call, call_for_text, library
from ._monitor import ShowProgress, watching
from ._spec import Entries, Model, make_spec
from ._values import Labelled


def _lent(vector: NDArray[np.float64]) -> tuple[c_void_p, c_int64]:
    return vector.ctypes.data_as(c_void_p), c_int64(len(vector))


def _vector(point: ArrayLike) -> NDArray[np.float64]:
    vector = np.ascontiguousarray(point, np.float64)
    if vector.ndim != 1:
        raise InputError(f"a point is a vector, but this has shape {vector.shape}")
    return vector


class LogDensity:
    """Of all rows, with all constants, in float64. It takes the arguments of `ppl.fit`.

    A point holds the latents on the unconstrained scale, whose Jacobians are included, and the
    params. Discrete latents are summed out.
    """

    __module__ = "ppl_svi"

    def __init__(
        self,
        model: Model,
        data: Any = None,
        plates: Entries = None,
        *,
        progress: ShowProgress = None,
        **settings: Any,
    ) -> None:
        with watching(progress) as watch:
            spec = make_spec(model, data, plates, settings)
            self._handle = Handle("density", "density_create", spec, watch)
        described = json.loads(call_for_text("density_describe", self._handle))
        self._variables = [each["name"] for each in described["variables"]]
        self.size: int = library.ppl_density_length(self._handle)
        #: Where each latent and param lies in a point.
        self.parts: dict[str, slice] = {
            part["name"]: slice(part["first"], part["first"] + math.prod(part["shape"]))
            for part in described["parts"]
        }

    def start(self) -> NDArray[np.float64]:
        """Where a fit would start."""
        point = np.empty(self.size)
        call("density_start", self._handle, *_lent(point))
        return point

    def __call__(self, point: ArrayLike) -> float:
        return self.value_and_gradient(point)[0]

    def value_and_gradient(self, point: ArrayLike) -> tuple[float, NDArray[np.float64]]:
        value, gradient = c_double(), np.empty(self.size)
        call(
            "density_evaluate",
            self._handle,
            *_lent(_vector(point)),
            byref(value),
            _lent(gradient)[0],
        )
        return value.value, gradient

    def constrain(self, point: ArrayLike) -> dict[str, NDArray[np.float64]]:
        """The latents, params and reported definitions there, each on its own scale."""
        lent = (self._handle, *_lent(_vector(point)))
        return {
            name: Labelled(name, Handle("values", "density_constrain", *lent, name)).values
            for name in self._variables
        }
