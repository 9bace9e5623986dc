"""NumPyro's NUTS, with a whole chain compiled as one function before the clock starts."""

import functools
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from numpyro import sample
from numpyro.infer import NUTS

from sampling_job import DRAWS, WARMUP, Data, read_data, read_job, write_chain


def eight_schools(data: Data) -> None:
    mu = sample("mu", dist.Normal(0.0, 5.0))
    tau = sample("tau", dist.HalfCauchy(5.0))
    z = sample("z", dist.Normal().expand([len(data["y"])]))
    sample("y", dist.Normal(mu + tau * z, data["se"]), obs=data["y"])


def garch11(data: Data) -> None:
    mu = sample("mu", dist.ImproperUniform(dist.constraints.real, (), ()))
    alpha0 = sample("alpha0", dist.ImproperUniform(dist.constraints.positive, (), ()))
    alpha1 = sample("alpha1", dist.Beta(1.0, 2.0))
    beta1 = sample("beta1", dist.Uniform(0.0, 1 - alpha1))
    _, variance = jax.lax.scan(
        lambda last, shock: (shock + beta1 * last, last),
        data["sigma1"] ** 2,
        alpha0 + alpha1 * (data["y"] - mu) ** 2,
    )
    sample("y", dist.Normal(mu, jnp.sqrt(variance)), obs=data["y"])


def diamonds(data: Data) -> None:
    b = sample("b", dist.Normal().expand([data["terms"]]))
    intercept = sample("intercept", dist.StudentT(3.0, 8.0, 10.0))
    sigma = sample("sigma", dist.FoldedDistribution(dist.StudentT(3.0, 0.0, 10.0)))
    sample("y", dist.Normal(intercept + jnp.dot(data["x"], b), sigma), obs=data["y"])


def radon(data: Data, centred: bool) -> None:
    sigma_alpha = sample("sigma_alpha", dist.HalfNormal(1.0))
    sigma_y = sample("sigma_y", dist.HalfNormal(1.0))
    mu_alpha = sample("mu_alpha", dist.Normal(0.0, 10.0))
    beta = sample("beta", dist.Normal(0.0, 10.0).expand([2]))
    if centred:
        alpha = sample("alpha", dist.Normal(mu_alpha, sigma_alpha).expand([data["counties"]]))
    else:
        z = sample("z", dist.Normal().expand([data["counties"]]))
        alpha = numpyro.deterministic("alpha", mu_alpha + sigma_alpha * z)
    mean = alpha[data["county"] - 1] + jnp.dot(data["x"], beta)
    sample("y", dist.Normal(mean, sigma_y), obs=data["y"])


MODELS: dict[str, Callable[[Data], None]] = {
    "eight_schools": eight_schools,
    "garch11": garch11,
    "diamonds": diamonds,
    "radon_centred": functools.partial(radon, centred=True),
    "radon_noncentred": functools.partial(radon, centred=False),
}


def main() -> None:
    job = read_job()
    numpyro.enable_x64()
    numpyro.enable_validation(False)
    model = functools.partial(MODELS[job.model], read_data(job.model, job.case))
    kernel = NUTS(model, dense_mass=job.metric == "dense")
    starts = [
        kernel.init(jax.random.PRNGKey(seed), WARMUP, model_args=(), model_kwargs={})
        for seed in range(1, job.seeds + 1)
    ]

    def transition(state: Any, _: None) -> tuple[Any, Any]:
        state = kernel.sample(state, (), {})
        return state, (state.num_steps, state.diverging, state.z)

    def chain(start: Any) -> Any:
        _, (leapfrogs, diverging, z) = jax.lax.scan(transition, start, length=WARMUP + DRAWS)
        kept = jax.tree.map(lambda value: value[WARMUP:], z)
        return leapfrogs, diverging, jax.vmap(kernel.postprocess_fn((), {}))(kept)

    # A compiled function cannot compile again, as a second call of MCMC.run can.
    compiled = jax.jit(chain).lower(starts[0]).compile()
    # Its first call still has set-up to do.
    jax.block_until_ready(compiled(starts[0]))
    for seed, start in enumerate(starts, 1):
        began = time.perf_counter()
        result = jax.block_until_ready(compiled(start))
        write_chain(job.out / f"{seed}.npz", time.perf_counter() - began, *result)


if __name__ == "__main__":
    main()
