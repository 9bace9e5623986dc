"""Fits reference models with no settings, and prints how far each fit is from the best guide.

usage: accuracy.py FOLDER [--seeds N]

Each subfolder of FOLDER holds a spec.toml; a reference.csv with the posterior's name, mean and sd;
and an optimum.csv with those of the best mean-field and full-rank normals.
"""

import argparse
import csv
import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

GUIDES = ("mean-field", "full-rank")


class Score(NamedTuple):
    """Means are off in the posterior's sds, and sds as a share."""

    mean_error: float
    sd_error: float
    steps: int
    seconds: float
    failures: int


def read_rows(path: Path) -> dict[str, dict[str, str]]:
    with path.open(newline="") as file:
        return {row["name"]: row for row in csv.DictReader(file)}


def score(program: Path, case: Path, guide: str, seed: int) -> Score:
    with tempfile.TemporaryDirectory() as folder:
        options = ["--out", folder, "--guide", guide, "--seed", str(seed), "--quiet"]
        start = time.perf_counter()
        subprocess.run([program, "fit", case / "spec.toml", *options], check=True)
        seconds = time.perf_counter() - start
        fitted = read_rows(Path(folder, "summary.csv"))
        run = json.loads(Path(folder, "run.json").read_text())
    reference = read_rows(case / "reference.csv")
    column = guide.replace("-", "_")
    means, sds = [], []
    for name, best in read_rows(case / "optimum.csv").items():
        offset = float(fitted[name]["mean"]) - float(best[f"{column}_mean"])
        means.append(abs(offset) / float(reference[name]["sd"]))
        sds.append(abs(float(fitted[name]["sd"]) / float(best[f"{column}_sd"]) - 1))
    return Score(max(means), max(sds), run["steps"], seconds, run["status"] != "converged")


def main() -> None:
    parser = argparse.ArgumentParser(description="Scores default fits against known optima.")
    parser.add_argument("folder", type=Path, help="with a subfolder for each model")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--program", type=Path, default=Path("build/ppl"))
    options = parser.parse_args()
    cases = sorted(spec.parent for spec in options.folder.glob("*/spec.toml"))
    if not cases:
        raise SystemExit(f"{options.folder} has no subfolder with a spec.toml")

    print(f"The worst of {options.seeds} seeds:\n")
    print("| Model | Guide | Mean off by, sd | Sd off by | Steps | Seconds | Converged |")
    print("|---|---|---|---|---|---|---|")
    for case in cases:
        for guide in GUIDES:
            scores = [score(options.program, case, guide, seed) for seed in range(options.seeds)]
            worst = Score(*map(max, zip(*scores, strict=True)))
            converged = options.seeds - sum(each.failures for each in scores)
            print(
                f"| {case.name} | {guide} | {worst.mean_error:.3f} | {worst.sd_error:.1%} "
                f"| {worst.steps} | {worst.seconds:.2f} | {converged} of {options.seeds} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
