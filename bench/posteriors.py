"""Fits reference models with no setting, and prints how far each answer is from the posterior.

usage: posteriors.py FOLDER... [--seeds N] [--guide NAME]

Each FOLDER, or each of its subfolders, holds a spec.toml and a reference.csv with the posterior's
name, mean and sd. With --guide, it shows whether the reliability of that guide is told truly.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from accuracy import read_rows

MOST_MEAN_ERROR = 0.2
MOST_SD_ERROR = 0.15


class Score(NamedTuple):
    """Means are off in the posterior's sds, and sds as a share."""

    mean_error: float
    sd_error: float
    seconds: float
    resident_bytes: int
    method: str
    reliability: str

    def is_right(self) -> bool:
        return self.mean_error <= MOST_MEAN_ERROR and self.sd_error <= MOST_SD_ERROR


def score(program: Path, case: Path, options: list[str]) -> Score:
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        done = subprocess.run(
            [program, "fit", case / "spec.toml", "--out", folder, "--quiet", *options],
            capture_output=True,
            text=True,
            check=False,
        )
        seconds = time.perf_counter() - start
        if done.returncode != 0:
            raise SystemExit(f"{case}: {done.stderr}")
        fitted = read_rows(Path(folder, "summary.csv"))
        run = json.loads(Path(folder, "run.json").read_text())
    means, sds = [], []
    for name, truth in read_rows(case / "reference.csv").items():
        sd = float(truth["sd"])
        means.append(abs(float(fitted[name]["mean"]) - float(truth["mean"])) / sd)
        sds.append(abs(float(fitted[name]["sd"]) / sd - 1))
    reliability = run["diagnostics"]["reliability"]
    return Score(max(means), max(sds), seconds, run["peak_rss_bytes"], run["method"], reliability)


def main() -> None:
    parser = argparse.ArgumentParser(description="Scores default fits against true posteriors.")
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--guide")
    parser.add_argument("--program", type=Path, default=Path("build/ppl"))
    options = parser.parse_args()
    guide = ["--guide", options.guide] if options.guide else []

    print(f"The worst of {options.seeds} seeds:\n")
    print("| Model | Method | Mean off by, sd | Sd off by | Right | Reliability | Seconds | MiB |")
    print("|---|---|---|---|---|---|---|---|")
    for folder in options.folders:
        for case in sorted(file.parent for file in folder.rglob("reference.csv")):
            scores = [
                score(options.program, case, ["--seed", str(seed), *guide])
                for seed in range(options.seeds)
            ]
            worst = Score(*map(max, zip(*scores, strict=True)))
            methods = ", ".join(sorted({each.method for each in scores}))
            verdicts = ", ".join(sorted({each.reliability for each in scores}))
            print(
                f"| {case.name} | {methods} | {worst.mean_error:.2f} | {worst.sd_error:.0%} "
                f"| {sum(map(Score.is_right, scores))} of {options.seeds} | {verdicts} "
                f"| {worst.seconds:.1f} | {worst.resident_bytes / 2**20:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
