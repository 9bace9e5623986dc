"""Runs each workload in ppl and in its peers, in turn, and prints the ratios.

Run it through scripts/bench, which builds ppl-bench and installs the peers.
"""

import argparse
import os
import statistics
from importlib.metadata import version
from pathlib import Path
from typing import Any

from chart import write_chart
from workloads import ROOT, Workload, chosen, measure, verdict

PACKAGES = {
    "numpyro": ["numpyro", "jax"],
    "pyro": ["pyro-ppl", "torch"],
    "jax": ["jax"],
    "torch": ["torch"],
}
ROW = "{:<43} {:<8} {:>8} {:>20} {:>7} {:>8} {:>8} {:>9} {:>9}  {}"

Result = dict[str, Any]


def median(results: list[Result], key: str) -> float:
    return float(statistics.median(result[key] for result in results))


def floor_ms(result: Result, limits: Result, cores: int) -> float:
    """If every core did the step's arithmetic, or moved its bytes through L2, at its best rate."""
    arithmetic = result["flops"] / limits["flops_per_s"] + result["exps"] / limits["exps_per_s"]
    return float(1e3 * max(arithmetic, result["bytes"] / limits["cache_bytes_per_s"]) / cores)


def judged(workload: Workload, ours: list[Result], theirs: list[Result]) -> list[str]:
    gain = median(theirs, "step_ms") / median(ours, "step_ms")
    verdicts = [verdict(f"{workload.least_gain:.2g}x", gain >= workload.least_gain)]
    if (resident := workload.most_resident_mib) is not None:
        verdicts.append(verdict(f"RSS {resident}", median(ours, "peak_rss_mib") <= resident))
    if (plan := workload.most_planned_mib) is not None:
        verdicts.append(verdict(f"plan {plan}", ours[0]["planned_bytes"] <= plan * 2**20))
    start = "start_to_first_step_s"
    if "small" in workload.name:
        verdicts.append(verdict("start 50 ms", median(ours, start) <= 0.05))
    if "atlas" in workload.name:
        verdicts.append(verdict("scratch 16", ours[0]["scratch_bytes"] <= 16 * 2**20))
    if "neuron" in workload.name:
        verdicts.append(verdict("start ahead", median(ours, start) < median(theirs, start)))
    return verdicts


def compare(workload: Workload, peers: list[str], rounds: int, limits: Result) -> float:
    """The sides take turns, so that a busy spell of the machine slows them alike."""
    runs: dict[str, list[Result]] = {side: [] for side in ["ppl", *peers]}
    for _ in range(rounds):
        for side, results in runs.items():
            results.append(measure(workload.command(side)))
    ours = runs["ppl"]
    gains = {side: median(runs[side], "step_ms") / median(ours, "step_ms") for side in peers}
    verdicts = judged(workload, ours, runs[peers[0]])
    floor = floor_ms(ours[0], limits, len(os.sched_getaffinity(0)))

    for side, results in runs.items():
        times = [result["step_ms"] for result in results]
        is_ours = side == "ppl"
        row = ROW.format(
            workload.name if is_ours else "",
            side,
            f"{statistics.median(times):.4g}",
            f"{min(times):.3g} to {max(times):.3g}",
            "" if is_ours else f"{gains[side]:.2f}x",
            f"{median(results, 'start_to_first_step_s'):.3f}",
            f"{median(results, 'peak_rss_mib'):.1f}",
            f"{ours[0]['planned_bytes'] / 2**20:.2f}" if is_ours else "",
            f"{statistics.median(times) / floor:.1f}x" if is_ours else "",
            ", ".join(verdicts) if is_ours else "",
        )
        print(row.rstrip(), flush=True)
    if (uncached := median(ours, "read_from_disk_mib")) >= 1:
        print(f"  ppl's steps waited for {uncached:.0f} MiB that had left the system's file cache")
    return gains[peers[0]]


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", allow_abbrev=False)
    parser.add_argument("words", nargs="*", help="run only the workloads named with all of these")
    parser.add_argument("--pyro", action="store_true", help="compare with Pyro as well as NumPyro")
    parser.add_argument("--rounds", type=int, default=3, help="report medians of this many runs")
    parser.add_argument("--chart", type=Path, help="draw the gains over NumPyro in this SVG file")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    workloads = chosen(options.words)

    def peers_of(workload: Workload) -> list[str]:
        return [peer for peer in workload.peers if options.pyro or peer != "pyro"]

    packages = {name for each in workloads for peer in peers_of(each) for name in PACKAGES[peer]}
    versions = ", ".join(f"{name} {version(name)}" for name in sorted(packages))
    limits = measure([str(ROOT / "build/ppl-bench"), "limits"])
    rates = ", ".join(f"{limits[key]:.3g} {key}" for key in limits if key != "run")
    print(f"{len(os.sched_getaffinity(0))} cores; {versions}\nOne core: {rates}\n")
    headings = ["step ms", "range", "gain", "first s", "RSS MiB", "plan MiB", "of floor", "targets"]
    print(ROW.format("workload", "", *headings))
    gains = {each.name: compare(each, peers_of(each), options.rounds, limits) for each in workloads}
    if options.chart:
        write_chart(
            options.chart, {w.name: gains[w.name] for w in workloads if "numpyro" in w.peers}
        )


if __name__ == "__main__":
    main()
