"""ppl's NUTS beside CmdStan's, NumPyro's and nutpie's, in effective draws.

usage: scripts/bench sampling [--seeds N] [--keep FILE] [WORD...]

Each run is one chain of 1,000 + 1,000 in float64 on one core, and each figure is the median over
the seeds. The ESS is ArviZ's bulk ESS, the least among the quantities in reference.csv. Times
include warm-up but not compiling. A peer's gradients are its leapfrog steps, and ppl's include its
starting variational fit.

A WORD names a posterior or a tool. With --keep, the peers' results are saved in FILE, and those
already there with enough seeds are shown without being measured again.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import arviz  # type: ignore[import-not-found]
import h5py
import numpy as np
from accuracy import read_rows

ROOT = Path(__file__).resolve().parents[1]
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "NUMBA", "RAYON")}


class Posterior(NamedTuple):
    """`models` are the forms in which the peers have it."""

    folder: str
    models: list[str]


POSTERIORS = {
    "eight_schools": Posterior("posteriors/eight_schools", ["eight_schools"]),
    "garch11": Posterior("posteriors/garch11", ["garch11"]),
    "diamonds": Posterior("posteriors/diamonds", ["diamonds"]),
    "radon": Posterior("hard/radon_centered", ["radon_centred", "radon_noncentred"]),
}
PPL_SETTINGS = {"1,000 warm-up": ["--warmup", "1000"], "its own warm-up": []}
PEER_METRICS = {
    "CmdStan": ["diagonal", "dense"],
    "NumPyro": ["diagonal", "dense"],
    "nutpie": ["diagonal", "low-rank"],
}
# The predictors are nearly collinear, so this metric takes some 1,000 steps a draw, and minutes a
# seed. It is never the best.
LEFT_OUT = {("diamonds", "diagonal")}


class Score(NamedTuple):
    """The rates come first, those of gradients per 1,000. The worst mean is off in sds."""

    per_second: float
    per_gradients: float
    per_sampling_gradients: float
    ess: float
    seconds: float
    divergences: float
    mean_error: float


class Row(NamedTuple):
    tool: str
    setting: str
    score: Score


def score(case: Path, chain: Mapping[str, Any]) -> Score:
    """`chain` holds the costs and each variable's draws, its elements in reference.csv's order."""
    truths: dict[str, list[dict[str, str]]] = {}
    for name, truth in read_rows(case / "reference.csv").items():
        truths.setdefault(name.partition("[")[0], []).append(truth)
    sizes, errors = [], []
    for variable, elements in truths.items():
        draws = chain[variable]
        for column, truth in zip(draws.reshape(len(draws), -1).T, elements, strict=True):
            sizes.append(arviz.ess(column[None], method="bulk"))
            errors.append(abs(column.mean() - float(truth["mean"])) / float(truth["sd"]))
    ess, seconds = float(np.min(sizes)), float(chain["seconds"])
    return Score(
        per_second=ess / seconds,
        per_gradients=1000 * ess / float(chain["gradients"]),
        per_sampling_gradients=1000 * ess / float(chain["sampling_gradients"]),
        ess=ess,
        seconds=seconds,
        divergences=float(chain["divergences"]),
        mean_error=float(np.max(errors)),
    )


def median(scores: list[Score]) -> Score:
    return Score(*map(statistics.median, zip(*scores, strict=True)))


def run_ppl(program: Path, case: Path, options: list[str], seed: int) -> Score:
    method = ["--method", "nuts", "--chains", "1", "--draws", "1000", "--threads", "1", *options]
    with tempfile.TemporaryDirectory() as out:
        done = subprocess.run(
            [program, "fit", case / "spec.toml", "--out", out, "-q", *method, "--seed", str(seed)],
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != 0:
            raise SystemExit(f"{case}: {done.stderr}")
        sampler = json.loads(Path(out, "run.json").read_text())["sampler"]
        with h5py.File(Path(out, "posterior.nc")) as file:
            chain = {name: value[0] for name, value in file["posterior"].items() if value.ndim > 1}
            chain["sampling_gradients"] = file["sample_stats/n_steps"][0].sum()
            chain["divergences"] = file["sample_stats/diverging"][0].sum()
    return score(case, chain | {name: sampler[name] for name in ("seconds", "gradients")})


def run_peer(tool: str, model: str, metric: str, case: Path, seeds: int) -> list[Score]:
    script = ROOT / f"bench/peers/sampling_{tool.lower()}.py"
    # Numba uses SciPy's BLAS, so PyTensor need not look for one and warn that there is none.
    flags = {"PYTENSOR_FLAGS": f"blas__ldflags=,base_compiledir={ROOT / '.cache/pytensor'}"}
    with tempfile.TemporaryDirectory() as out:
        done = subprocess.run(
            [sys.executable, script, model, metric, str(seeds), case, out],
            env=os.environ | ONE_THREAD | flags,
            stdout=sys.stderr,
            check=False,
        )
        if done.returncode != 0:
            raise SystemExit(f"{tool} failed on {model} with the {metric} metric")
        return [score(case, np.load(Path(out, f"{seed}.npz"))) for seed in range(1, seeds + 1)]


def peer_rows(name: str, case: Path, tools: list[str], seeds: int, keep: Path) -> Iterator[Row]:
    """A row for each tool, metric and form. Those that `keep` lacks are run, if among `tools`."""
    kept = json.loads(keep.read_text()) if keep.exists() else {}
    for tool, metrics in PEER_METRICS.items():
        for metric in metrics:
            if (name, metric) in LEFT_OUT:
                continue
            for model in POSTERIORS[name].models:
                key = f"{model} {tool} {metric}"
                if len(kept.get(key, [])) < seeds:
                    if tool not in tools:
                        continue
                    scores = run_peer(tool, model, metric, case, seeds)
                    kept[key] = [each._asdict() for each in scores]
                    keep.write_text(json.dumps(kept, indent=2) + "\n")
                form = model.removeprefix(name).replace("_", ", ")
                scores = [Score(**each) for each in kept[key][:seeds]]
                yield Row(tool, metric + form, median(scores))


def faster_forms(rows: list[Row]) -> list[Row]:
    """For each tool and metric, the form with the most effective draws a second."""
    groups: dict[tuple[str, str], list[Row]] = {}
    for row in rows:
        groups.setdefault((row.tool, row.setting.partition(",")[0]), []).append(row)
    return [max(group, key=lambda row: row.score.per_second) for group in groups.values()]


def print_rows(name: str, rows: list[Row]) -> None:
    for tool, setting, each in rows:
        print(
            f"| {name} | {tool} | {setting} | {each.per_second:,.0f} | {each.per_gradients:.1f} "
            f"| {each.per_sampling_gradients:.1f} | {each.ess:,.0f} | {each.seconds:.3f} "
            f"| {each.divergences:g} | {each.mean_error:.2f} |",
            flush=True,
        )


def ratios(name: str, ours: list[Row], peers: list[Row]) -> Iterator[str]:
    """The best peer is chosen for each measure apart, among all metrics and forms."""
    yield f"- {name}"
    measures = ["a second", "per gradient", "per gradient of sampling"]
    for index, measure in enumerate(measures):
        best = peers[np.argmax([row.score[index] for row in peers])]
        gains = (f"{row.score[index] / best.score[index]:.2f}x with {row.setting}" for row in ours)
        yield f"  - ESS {measure}, over {best.tool} ({best.setting}): {'; '.join(gains)}"


def main() -> None:
    parser = argparse.ArgumentParser(description="Compares ppl's NUTS with its peers'.")
    parser.add_argument("words", nargs="*", type=str.lower, metavar="WORD")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--keep", type=Path, metavar="FILE")
    parser.add_argument("--program", type=Path, default=ROOT / "build/ppl")
    options = parser.parse_intermixed_args()
    every_tool = ["ppl", *PEER_METRICS]
    known = [*POSTERIORS, *map(str.lower, every_tool)]
    for word in options.words:
        if word not in known:
            parser.error(f"{word} is not one of {', '.join(known)}")
    if options.seeds < 1:
        parser.error("--seeds must be at least 1")
    if options.keep and not options.keep.parent.is_dir():
        parser.error(f"--keep: there is no folder {options.keep.parent}")
    if not (data := os.environ.get("PPL_TEST_DATA")):
        parser.error("PPL_TEST_DATA must name the folder that holds posteriors/ and hard/")
    names = [name for name in POSTERIORS if name in options.words] or list(POSTERIORS)
    tools = [tool for tool in every_tool if tool.lower() in options.words] or every_tool
    seeds = range(1, options.seeds + 1)
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    print(f"The median of {options.seeds} {'seed' if options.seeds == 1 else 'seeds'}:\n")
    print(
        "| Posterior | Tool | Setting | ESS/s | ESS per 1,000 gradients | The same, sampling alone "
        "| ESS | Seconds | Divergences | Mean off by, sd |"
    )
    print("|---|---|---|---|---|---|---|---|---|---|", flush=True)
    summary: list[str] = []
    with tempfile.TemporaryDirectory() as scratch:
        keep = options.keep or Path(scratch, "peers.json")
        for name in names:
            case = Path(data, POSTERIORS[name].folder)
            ours = []
            if "ppl" in tools:
                for setting, flags in PPL_SETTINGS.items():
                    scores = [run_ppl(options.program, case, flags, seed) for seed in seeds]
                    ours.append(Row("ppl", setting, median(scores)))
            peers = list(peer_rows(name, case, tools, options.seeds, keep))
            print_rows(name, ours + faster_forms(peers))
            if ours and peers:
                summary += ratios(name, ours, peers)
    if summary:
        print("\nppl over the best peer:\n", *summary, sep="\n")


if __name__ == "__main__":
    main()
