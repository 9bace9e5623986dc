"""Checks that ppl and NumPyro compute the same loss, at the same parameters on the same rows.

Their random draws differ, so the means over many must agree to within four standard errors, and
float32's rounding. The tests hold the four programs of deep.py to PyTorch's losses and gradients.

usage: scripts/bench loss [WORD...]
"""

import runpy
import sys
import tempfile
from pathlib import Path
from typing import Any
from unittest import mock

import jax
import numpy as np
import numpyro
from workloads import Workload, chosen, measure


class Built(Exception):
    """Stops a peer's script once it has made its model and its guide."""


def model_and_guide(workload: Workload) -> tuple[Any, ...]:
    def stop(*parts: Any) -> None:
        raise Built(*parts[:2])

    _, script, *_ = command = workload.command("numpyro")
    with (
        mock.patch("numpyro.infer.SVI", stop),
        mock.patch("sys.argv", command[1:]),
        mock.patch("sys.path", [str(Path(script).parent), *sys.path]),
    ):
        try:
            runpy.run_path(script)
        except Built as built:
            return built.args
    sys.exit(f"{script} made no SVI")


def peers_losses(workload: Workload, folder: Path, count: int) -> list[float]:
    def read(name: str) -> np.ndarray:
        return np.fromfile(folder / name, np.float32)

    arguments: tuple[np.ndarray, ...]
    if workload.name == "schools":
        arguments = read("y"), read("sigma")
    elif workload.name == "logistic":
        arguments = read("x").reshape(len(read("y")), -1), read("group").astype(int), read("y")
    else:
        rows = 10 if "small" in workload.name else 256
        arguments = np.arange(rows), read("x").reshape(rows, -1)
    given = [jax.numpy.asarray(each) for each in arguments]

    model, guide = model_and_guide(workload)
    elbo = numpyro.infer.Trace_ELBO()
    svi = numpyro.infer.SVI(model, guide, numpyro.optim.Adam(0), elbo)
    parameters = {}
    for name, start in svi.get_params(svi.init(jax.random.PRNGKey(0), *given)).items():
        site, _, kind = name.partition("_auto_")
        values = read(f"{site}.loc") if kind == "loc" else np.exp(read(f"{site}.log_scale"))
        parameters[name] = jax.numpy.asarray(values.reshape(start.shape))
    loss = jax.jit(lambda key, at, data: elbo.loss(key, at, model, guide, *data))
    return [float(loss(jax.random.PRNGKey(seed), parameters, given)) for seed in range(count)]


def agrees(workload: Workload) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        ours = np.array(measure(workload.command("ppl", "--loss", folder))["losses"])
        theirs = np.array(peers_losses(workload, Path(folder), len(ours)))
    error = np.sqrt((ours.var(ddof=1) + theirs.var(ddof=1)) / len(ours))
    is_same = abs(ours.mean() - theirs.mean()) <= 4 * error + 2e-5 * abs(theirs.mean())
    print(
        f"{workload.name:<43} ppl {ours.mean():<14.8g} numpyro {theirs.mean():<14.8g} "
        f"error {error:<9.2g} {'same' if is_same else 'DIFFERENT'}",
        flush=True,
    )
    return bool(is_same)


if __name__ == "__main__":
    results = [agrees(each) for each in chosen(sys.argv[1:]) if "numpyro" in each.peers]
    sys.exit(0 if all(results) else 1)
