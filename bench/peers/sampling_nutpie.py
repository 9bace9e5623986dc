"""nutpie's NUTS on PyMC models, compiled by Numba."""

import functools
import time
from collections.abc import Callable

import numpy as np
import nutpie  # type: ignore[import-not-found]
import pymc as pm  # type: ignore[import-not-found]
import pytensor  # type: ignore[import-not-found]

from sampling_job import DRAWS, WARMUP, Data, read_data, read_job, write_chain


def eight_schools(data: Data) -> None:
    mu = pm.Normal("mu", 0, 5)
    tau = pm.HalfCauchy("tau", 5)
    z = pm.Normal("z", shape=len(data["y"]))
    pm.Normal("y", mu + tau * z, data["se"], observed=data["y"])


def garch11(data: Data) -> None:
    mu = pm.Flat("mu")
    alpha0 = pm.HalfFlat("alpha0")
    alpha1 = pm.Beta("alpha1", 1, 2)
    beta1 = pm.Uniform("beta1", 0, 1 - alpha1)
    first = pytensor.tensor.constant(data["sigma1"] ** 2, dtype="float64")
    # This takes 0.6 of the time of pm.GARCH11.
    later = pytensor.scan(
        lambda shock, last, decay: shock + decay * last,
        sequences=alpha0 + alpha1 * (data["y"][:-1] - mu) ** 2,
        outputs_info=first,
        non_sequences=beta1,
        return_updates=False,
    )
    variance = pm.math.concatenate([first[None], later])
    pm.Normal("y", mu, pm.math.sqrt(variance), observed=data["y"])


def diamonds(data: Data) -> None:
    b = pm.Normal("b", shape=data["terms"])
    intercept = pm.StudentT("intercept", nu=3, mu=8, sigma=10)
    sigma = pm.HalfStudentT("sigma", nu=3, sigma=10)
    pm.Normal("y", intercept + pm.math.dot(data["x"], b), sigma, observed=data["y"])


def radon(data: Data, centred: bool) -> None:
    sigma_alpha = pm.HalfNormal("sigma_alpha", 1)
    sigma_y = pm.HalfNormal("sigma_y", 1)
    mu_alpha = pm.Normal("mu_alpha", 0, 10)
    beta = pm.Normal("beta", 0, 10, shape=2)
    if centred:
        alpha = pm.Normal("alpha", mu_alpha, sigma_alpha, shape=data["counties"])
    else:
        z = pm.Normal("z", shape=data["counties"])
        alpha = pm.Deterministic("alpha", mu_alpha + sigma_alpha * z)
    mean = alpha[data["county"] - 1] + pm.math.dot(data["x"], beta)
    pm.Normal("y", mean, sigma_y, observed=data["y"])


MODELS: dict[str, Callable[[Data], None]] = {
    "eight_schools": eight_schools,
    "garch11": garch11,
    "diamonds": diamonds,
    "radon_centred": functools.partial(radon, centred=True),
    "radon_noncentred": functools.partial(radon, centred=False),
}


def main() -> None:
    job = read_job()
    with pm.Model(check_bounds=False) as model:
        MODELS[job.model](read_data(job.model, job.case))
    # The raw trace keeps the conversion to ArviZ's format out of the time.
    sample = functools.partial(
        nutpie.sample,
        nutpie.compile_pymc_model(model),
        chains=1,
        cores=1,
        progress_bar=False,
        return_raw_trace=True,
        low_rank_modified_mass_matrix=job.metric == "low-rank",
    )
    # The first call compiles the function that finds a starting point.
    sample(tune=20, draws=1, seed=0)
    for seed in range(1, job.seeds + 1):
        began = time.perf_counter()
        trace = sample(tune=WARMUP, draws=DRAWS, seed=seed)
        seconds = time.perf_counter() - began
        (draws,), (stats,) = trace.get_arrow_trace()
        values = {name: np.array(draws[name].to_pylist()) for name in draws.column_names}
        leapfrogs, diverging = stats["n_steps"].to_pylist(), stats["diverging"].to_pylist()
        write_chain(job.out / f"{seed}.npz", seconds, leapfrogs, diverging, values)


if __name__ == "__main__":
    main()
