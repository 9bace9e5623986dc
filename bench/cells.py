"""Whole fits to real cells, timed beside NumPyro's 400 epochs.

usage: scripts/bench cells
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from workloads import ROOT, measure, verdict

counts = sys.argv[1]
peer = measure([sys.executable, str(ROOT / "bench/peers/real_cells.py"), counts, "400", "0.05"])
print("numpyro", peer, flush=True)

accuracies = []
with tempfile.TemporaryDirectory() as scratch:
    for options in ([], ["--amortize", "z"]):
        out = Path(scratch) / str(len(options))
        command = [ROOT / "build/ppl", "fit", ROOT / "examples/cells.toml", "--out", out, "-q"]
        start = time.perf_counter()
        subprocess.run(
            [*map(str, command), f"--set=data.counts.file={counts}", *options], check=True
        )
        seconds = time.perf_counter() - start
        scores = measure([sys.executable, str(ROOT / "bench/score_cells.py"), counts, str(out)])
        print("ppl", *options, f"in {seconds:.1f} s, with reading and writing:", scores, flush=True)
        accuracies.append(scores["label_accuracy_15nn"])
        if options:
            print(verdict("accuracy within 0.03", accuracies[1] >= accuracies[0] - 0.03))
        else:
            print(
                verdict("a fifth of the time", seconds <= peer["fit_s"] / 5),
                verdict("its ELBO", scores["elbo_per_cell"] >= peer["elbo_per_cell"]),
                verdict("accuracy 0.88", scores["label_accuracy_15nn"] >= 0.88),
                sep=", ",
            )
