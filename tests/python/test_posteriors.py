"""The log densities of the reference specs of PPL_TEST_DATA, against SciPy."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from specs import STAND_STILL, Results, close


def garch11(y, mu, alpha0, alpha1, beta1):
    variance = [0.5**2]
    for earlier in y[:-1]:
        variance.append(alpha0 + alpha1 * (earlier - mu) ** 2 + beta1 * variance[-1])
    # The prior is uniform on a triangle of area 1/2.
    return np.log(2) + stats.norm.logpdf(y, mu, np.sqrt(variance)).sum()


def hmm_example(y, stay1, stay2, mu1, gap):
    total = stats.truncnorm.logpdf(mu1, -3, np.inf, 3) + stats.norm.logpdf(mu1 + gap, 10)
    chances = np.array([0.5, 0.5])
    for value in y:
        joint = chances * stats.norm.pdf(value, [mu1, mu1 + gap])
        total += np.log(joint.sum())
        chances = joint / joint.sum() @ [[stay1, 1 - stay1], [1 - stay2, stay2]]
    return total


def gauss_mix(y, mu1, gap, sigma, theta):
    mu = [mu1, mu1 + gap]
    prior = stats.norm.logpdf(mu, 0, 2) + stats.halfnorm.logpdf(sigma, 0, 2)
    mixture = stats.norm.pdf(y[:, None], mu, sigma) @ [theta, 1 - theta]
    return prior.sum() + stats.beta.logpdf(theta, 5, 5) + np.log(mixture).sum()


@pytest.mark.parametrize(
    ("density", "file", "point"),
    [
        (garch11, "series.csv", {"mu": 5.1, "alpha0": 1.4, "alpha1": 0.5, "beta1": 0.3}),
        (hmm_example, "series.csv", {"stay1": 0.6, "stay2": 0.9, "mu1": 3.2, "gap": 5.5}),
        (gauss_mix, "points.csv", {"mu1": -2.5, "gap": 5.4, "sigma": [0.9, 1.2], "theta": 0.6}),
    ],
)
def test_log_density(ppl, real_data, tmp_path, density, file, point):
    folder = real_data / "posteriors" / density.__name__
    start = [f"--set=fit.init.{name}={value}" for name, value in point.items()]
    ppl("fit", folder / "spec.toml", "--out", "out", *STAND_STILL, *start)
    y = pd.read_csv(folder / file)["y"].to_numpy()
    assert Results(tmp_path / "out").log_density == close(density(y, **point))
