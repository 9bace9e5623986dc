"""Runs each workload in ppl and in its peers, in turn, and prints the ratios.

Run it through scripts/bench, which builds ppl-bench and installs the peers.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PACKAGES = {
    "numpyro": ["numpyro", "jax"],
    "pyro": ["pyro-ppl", "torch"],
    "jax": ["jax"],
    "torch": ["torch"],
}
ROW = "{:<34} {:<8} {:>9} {:>9} {:>13} {:>8} {:>9} {:>14}"

Result = dict[str, float]


@dataclass
class Workload:
    name: str
    """What ppl-bench takes."""
    script: str
    """The file in peers/ that defines it."""
    peers: dict[str, str]
    """What that script takes, for each peer."""
    most_resident_mib: int | None = None

    def command(self, side: str) -> list[str]:
        if side == "ppl":
            return [str(ROOT / "build/ppl-bench"), "--device", "cpu", *self.name.split()]
        return [sys.executable, str(ROOT / "bench/peers" / self.script), *self.peers[side].split()]

    def verdict(self, resident_mib: float) -> str:
        if self.most_resident_mib is None:
            return ""
        met = resident_mib <= self.most_resident_mib
        return f"{self.most_resident_mib}: {'met' if met else 'MISSED'}"


WORKLOADS = [
    *(
        Workload(
            f"poisson_softmax {size} {guide}",
            "poisson_softmax.py",
            {peer: f"{peer} {size} {guide}" for peer in ("numpyro", "pyro")},
            12 if size == "small" else None,
        )
        for size in ("small", "atlas")
        for guide in ("map", "mean-field")
    ),
    Workload("neuron 3500000", "deep.py", {"jax": "neuron jax 3500000"}, 16),
    *(
        Workload(name, "deep.py", {"torch": name}, resident)
        for name, resident in [
            ("rollout 100", 64),
            ("matching 300", 200),
            ("koopman 100000", 64),
            ("koopman 10000", 32),
        ]
    ),
]


def measure(command: list[str]) -> Result:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} ended with status {done.returncode}:\n{done.stderr}")
    line = json.loads(done.stdout.splitlines()[-1])
    return {key: value for key, value in line.items() if not isinstance(value, str)}


def compare(workload: Workload, peers: list[str], rounds: int) -> None:
    """The sides take turns, so that a busy spell of the machine slows them alike."""
    runs: dict[str, list[Result]] = {side: [] for side in ["ppl", *peers]}
    for _ in range(rounds):
        for side, results in runs.items():
            results.append(measure(workload.command(side)))
    medians = {
        side: {key: statistics.median(result[key] for result in results) for key in results[0]}
        for side, results in runs.items()
    }
    for side, result in medians.items():
        ours = side == "ppl"
        row = ROW.format(
            workload.name if ours else "",
            side,
            f"{result['step_ms']:.4g}",
            "" if ours else f"{result['step_ms'] / medians['ppl']['step_ms']:.2f}x",
            f"{result['start_to_first_step_s']:.3f}",
            f"{result['peak_rss_mib']:.0f}",
            f"{result['planned_bytes'] / 2**20:.2f}" if ours else "",
            workload.verdict(result["peak_rss_mib"]) if ours else "",
        )
        print(row.rstrip(), flush=True)
    if (uncached := medians["ppl"]["read_from_disk_mib"]) >= 1:
        print(f"  ppl's steps waited for {uncached:.0f} MiB that had left the system's file cache")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", allow_abbrev=False)
    parser.add_argument("words", nargs="*", help="run only the workloads named with all of these")
    parser.add_argument("--pyro", action="store_true", help="compare with Pyro as well as NumPyro")
    parser.add_argument("--rounds", type=int, default=1, help="report medians of this many runs")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    chosen = [each for each in WORKLOADS if set(options.words) <= set(each.name.split())]
    if not chosen:
        parser.error(f"no such workload; there are: {', '.join(each.name for each in WORKLOADS)}")

    def peers_of(workload: Workload) -> list[str]:
        return [peer for peer in workload.peers if options.pyro or peer != "pyro"]

    packages = {name for each in chosen for peer in peers_of(each) for name in PACKAGES[peer]}
    versions = ", ".join(f"{name} {version(name)}" for name in sorted(packages))
    print(f"{len(os.sched_getaffinity(0))} cores; {versions}\n")
    headings = ["step ms", "ppl gain", "first step s", "RSS MiB", "plan MiB", "RSS target"]
    print(ROW.format("workload", "", *headings))
    for workload in chosen:
        compare(workload, peers_of(workload), options.rounds)


if __name__ == "__main__":
    main()
