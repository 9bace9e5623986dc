"""The library's statuses as exceptions, and its messages in Python's terms."""

import importlib
import re
from typing import Any


class Error(Exception):
    """Every message names the cause and, where there is one, the remedy."""

    __module__ = "ppl_svi"


class InputError(Error, ValueError):
    """The spec, the model, the data or an argument is wrong."""

    __module__ = "ppl_svi"


class FitError(Error, RuntimeError):
    """The input was valid, but the fit failed, or its device could not be had."""

    __module__ = "ppl_svi"


class DivergenceError(FitError):
    """The fit's numbers stopped being finite."""

    __module__ = "ppl_svi"


class BudgetError(FitError, MemoryError):
    """No plan fits in the budget, or in the machine."""

    __module__ = "ppl_svi"


class FitWarning(UserWarning):
    """Rows were dropped, a fit did not converge, and the like."""

    __module__ = "ppl_svi"


BY_STATUS: dict[int, type[Error]] = {
    1: InputError,
    2: InputError,
    4: DivergenceError,
    5: BudgetError,
}

_FLAGS = [
    (r"Undo that, or start afresh with --force or another --out", "Undo that, or fit afresh"),
    (r" or --resume to go on from it", ""),
    (r"Add --resume to go on", "Call run() to go on"),
    (r"add --resume and ask for more steps, or for no number of them", "call run(steps)"),
    (r"add --resume, and ask for (\d+) draws", r"fit again with draws=\1"),
    (r"--force", "force=True"),
    (r"(change|choose another with) --out", "choose another folder"),
    (r"--new-levels (\w+)", r'new_levels="\1"'),
    (r"--set plates\.(\S+)\.(\w+)=(\d+)", r'plates={"\1": {"\2": \3}}'),
    (r"--set plates\.(\S+)\.(\w+)=(\w+)", r'plates={"\1": {"\2": "\3"}}'),
]


def reworded(message: str) -> str:
    """With keywords in the place of the command line's flags."""
    for pattern, replacement in _FLAGS:
        message = re.sub(pattern, replacement, message)
    return message


def optional(package: str, purpose: str) -> Any:
    """Imports a package that only some functions need."""
    try:
        return importlib.import_module(package)
    except ModuleNotFoundError as error:
        name = package.partition(".")[0]
        if error.name != name:
            raise
        raise ImportError(f"{purpose} needs {name}: pip install {name}") from error
