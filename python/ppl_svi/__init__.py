"""Probabilistic programming and stochastic variational inference.

import ppl_svi as ppl

fit = ppl.fit(code, data={"counts": adata}, plates={"cell": {"batch": 256}, "component": 12})
adata.obsm["X_ppl"] = fit.mean("z")
fit.summary()
"""

from ._data import Data
from ._density import LogDensity
from ._errors import BudgetError, DivergenceError, Error, FitError, FitWarning, InputError
from ._fit import Fit, fit, load
from ._library import version as _version
from ._monitor import Progress
from ._plan import Plan, plan
from ._results import Prediction, Results
from ._values import Labelled

__version__ = _version()
__all__ = [
    "BudgetError",
    "Data",
    "DivergenceError",
    "Error",
    "Fit",
    "FitError",
    "FitWarning",
    "InputError",
    "Labelled",
    "LogDensity",
    "Plan",
    "Prediction",
    "Progress",
    "Results",
    "fit",
    "load",
    "plan",
]
