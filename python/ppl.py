"""`import ppl`, as a short name for `ppl_svi`.

Other distributions have a `ppl` too. If one of those is installed, it keeps the name.
"""

import importlib.machinery
import importlib.util
import os
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ppl_svi import *  # noqa: F403
else:
    # In this folder, a package or an extension of that name has already been preferred.
    _here = os.path.dirname(os.path.realpath(__file__))
    _elsewhere = [path for path in sys.path if os.path.realpath(path) != _here]
    _other = importlib.machinery.PathFinder.find_spec("ppl", _elsewhere)
    if _other is not None and _other.origin is not None and _other.loader is not None:
        sys.modules["ppl"] = importlib.util.module_from_spec(_other)
        _other.loader.exec_module(sys.modules["ppl"])
    else:
        sys.modules["ppl"] = importlib.import_module("ppl_svi")
