"""Prints the mean of A as flagship.c does: by fitting a spec, or from a folder of results.

usage: flagship.py SPEC_OR_FOLDER [MODULE...]      those, perhaps ppl_svi, are imported first
"""

import importlib
import re
import sys
import tempfile
from pathlib import Path

for module in sys.argv[2:]:
    importlib.import_module(module)
ppl = importlib.import_module("ppl")
source = Path(sys.argv[1])
fit = ppl.load(source) if source.is_dir() else ppl.fit(source)
means = fit.mean("A")

if h5py := sys.modules.get("h5py"):
    with tempfile.TemporaryDirectory() as folder:
        fit.save(folder)
        with h5py.File(Path(folder, "moments.h5")) as file:
            assert (file["A/mean"][:] == means).all()
if torch := sys.modules.get("torch"):
    weights = torch.tensor(means, requires_grad=True)
    (weights @ weights.T).trace().backward()
    assert (weights.grad.numpy() == 2 * means).all()

for mean in means.flat:
    print(re.sub(r"\.?0*p", "p", mean.hex()))
