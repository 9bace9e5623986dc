"""What `ppl fit` writes, opened with ArviZ, pandas and h5py."""

import json

import arviz
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from specs import measures_memory

# Each z is Normal(y / 2, sqrt(1 / 2)) given y.
Y = np.array([[0, 2], [4, 6], [8, 10]])
CELLS = ["AAC-1", "b,c", "Zoë"]
FACTORS = ["first", "second"]
CONJUGATE = f"""
data.y = {{ values = {Y.tolist()}, dims = ["cell", "factor"] }}
plates.cell = {{ labels = {CELLS}, batch = 2 }}
plates.factor = {FACTORS}
fit.particles = 16
model.code = '''
z[cell, factor] ~ Normal(0, 1)
y ~ Normal(z, 1)
twice = 2 * z
report twice
param fixed = 7
target += -(fixed - 7)^2
'''
"""

both_libraries = pytest.mark.parametrize("engine", ["h5netcdf", "netcdf4"])


def open_posterior(folder, engine="h5netcdf"):
    return arviz.from_netcdf(folder / "posterior.nc", engine=engine).posterior


@both_libraries
def test_x1_arviz_opens_the_draws_with_their_labels(fit, engine):
    posterior = open_posterior(fit(CONJUGATE, "--draws", 100), engine)
    assert posterior.z.dims == ("chain", "draw", "cell", "factor")
    assert posterior.z.shape == (1, 100, 3, 2)
    assert list(posterior.data_vars) == ["z", "twice", "fixed"]
    assert posterior.cell.values.tolist() == CELLS
    assert posterior.factor.values.tolist() == FACTORS
    assert posterior.draw.values.tolist() == list(range(100))
    assert posterior.attrs["inference_method"] == "variational"
    assert posterior.attrs["inference_library"] == "ppl"


def test_the_draws_are_joint_and_follow_the_posterior(fit):
    posterior = open_posterior(fit(CONJUGATE))
    assert posterior.sizes["draw"] == 1000
    np.testing.assert_allclose(posterior.z.mean(["chain", "draw"]), Y / 2, atol=0.12)
    np.testing.assert_allclose(posterior.z.std(["chain", "draw"]), 0.5**0.5, atol=0.08)
    np.testing.assert_allclose(posterior.twice, 2 * posterior.z, rtol=1e-6, atol=1e-6)
    assert (posterior.fixed == 7).all()
    table = arviz.summary(posterior, var_names="z", kind="stats")
    assert table.loc["z[Zoë, second]", "mean"] == pytest.approx(5, abs=0.12)


def test_map_gives_one_draw_which_is_the_mode(fit):
    posterior = open_posterior(fit(CONJUGATE, "--guide", "map", "--precision", "float64"))
    assert posterior.z.dtype == np.float64
    np.testing.assert_allclose(posterior.z, [[Y / 2]], atol=1e-3)


def test_pandas_and_h5py_open_the_rest(fit):
    folder = fit(CONJUGATE)
    summary = pd.read_csv(folder / "summary.csv", index_col="name")
    assert list(summary.columns) == ["mean", "sd", "q5", "q50", "q95"]
    assert summary.loc["z[b,c,second]", "mean"] == pytest.approx(3, abs=0.05)
    assert summary.loc["fixed"].isna().tolist() == [False, True, True, True, True]

    with h5py.File(folder / "moments.h5") as moments:
        np.testing.assert_allclose(moments["z/mean"], Y / 2, atol=0.05)
        np.testing.assert_allclose(moments["twice/sd"], 2**0.5, atol=0.15)
        assert moments["z/mean"].dims[0][0].asstr()[:].tolist() == CELLS

    with h5py.File(folder / "checkpoint.h5") as checkpoint:
        assert checkpoint.attrs["ppl_checkpoint_format"] == 2
        assert checkpoint["spec"].attrs["text"] == CONJUGATE
        loc = checkpoint["attempts/0/parameters/z.loc"]
        np.testing.assert_allclose(loc[:].reshape(loc.attrs["shape"]), Y / 2, atol=0.05)


@both_libraries
def test_names_that_netcdf_would_confuse_stay_apart(fit, engine):
    spec = """
plates = { coef = ["a", "b"], chain = 3, site = ["x"] }
model.code = '''
L[coef, coef'] ~ LKJCholesky(2, coef, coef')
site[site] ~ Normal(10, 0.01)
draw[chain] ~ Normal(20, 0.01)
`% größe` ~ Normal(30, 0.01)
'''
"""
    posterior = open_posterior(fit(spec, "--draws", 5), engine)
    assert {name: values.dims[2:] for name, values in posterior.data_vars.items()} == {
        "L": ("coef", "coef'"),
        "site": ("site_",),
        "draw_": ("chain_",),
        "_% größe": (),
    }
    assert posterior["coef'"].values.tolist() == ["a", "b"]
    assert posterior.chain_.values.tolist() == [1, 2, 3]
    np.testing.assert_allclose(posterior.draw_, 20, atol=0.1)


def test_large_variables_get_fewer_draws_and_come_in_parts(fit, tmp_path):
    """The parts lie along the first axis of one variable, and along the second of another."""
    spec = """
data.k = { values = [1, 2, 3], dims = ["column"] }
data.x = { file = "x.csv", dims = ["row", "one"] }
plates.row = { batch = 700 }
model.code = '''
s ~ Normal(0, 0.001)
tall[row, column] = sum(x, one) * k + s
wide[column, row] = sum(x, one) * k + s
report tall
report wide
'''
"""
    x = np.arange(50_000) % 1009
    pd.DataFrame({"v": x}).to_csv(tmp_path / "x.csv", index=False)
    folder = fit(spec, "--steps", 1000)
    expected = np.outer(x, [1, 2, 3])
    posterior = open_posterior(folder)
    assert posterior.sizes["draw"] == 20_000_000 // 300_001
    assert json.loads((folder / "run.json").read_text())["draws"] == posterior.sizes["draw"]
    assert abs(posterior.tall.values - expected).max() < 0.4
    assert abs(posterior.wide.values - expected.T).max() < 0.4
    with h5py.File(folder / "moments.h5") as moments:
        assert abs(moments["tall/mean"][:] - expected).max() < 0.4
        assert abs(moments["wide/mean"][:] - expected.T).max() < 0.4


@measures_memory
def test_a_reported_definition_is_written_in_memory_that_does_not_grow(fit):
    spec = """
plates = { row = { batch = 500 }, column = 20 }
model.code = '''
a[row] ~ Normal(0, 1)
b[column] ~ Normal(0, 1)
product = a * b
report product
'''
"""

    def peak_bytes(rows):
        folder = fit(spec, "--steps", 1, "--draws", 2, "--set", f"plates.row.size={rows}", out=rows)
        return json.loads((folder / "run.json").read_text())["peak_rss_bytes"]

    # Held whole, the running moments of the further 800,000 elements would take 16 bytes each.
    assert peak_bytes("50000") - peak_bytes("10000") < 800_000 * 8


def test_a_latent_that_is_summed_out_reports_the_probability_of_each_value(fit):
    y = np.array([-1, 0.5, 1, 3])
    spec = f"""
data.y = {{ values = {y.tolist()}, dims = ["point"] }}
plates.point = {{ batch = 3 }}
model.code = '''
mu ~ Normal(2, 0.0001)
z[point] ~ Bernoulli(0.3)
y ~ Normal(mu * z, 1)
'''
"""
    folder = fit(spec)
    p = expit(np.log(0.3 / 0.7) + 2 * y - 2)
    with h5py.File(folder / "moments.h5") as moments:
        np.testing.assert_allclose(moments["z/mean"], np.c_[1 - p, p], atol=2e-3)
        assert moments["_labels/z.value"].asstr()[:].tolist() == ["0", "1"]
    row = pd.read_csv(folder / "summary.csv", index_col="name").loc["z[3,1]"]
    assert row.tolist() == pytest.approx([0.3, 0.21**0.5, 0, 0, 1], abs=2e-3)
    draws = open_posterior(folder).z
    assert draws.dtype == np.int32
    np.testing.assert_allclose(draws.mean(["chain", "draw"]), p, atol=0.05)


def test_a_categorical_latent_has_the_labels_of_its_classes(fit):
    y, mu, w = np.array([0, 3]), np.array([-1, 2]), np.array([0.3, 0.7])
    spec = f"""
data.y = {{ values = {y.tolist()}, dims = ["point"] }}
data.mu = {{ values = {mu.tolist()}, dims = ["kind"] }}
data.w = {{ values = {w.tolist()}, dims = ["kind"] }}
plates.kind = ["low", "high"]
model.code = '''
sigma ~ LogNormal(0, 0.0001)
z[point] ~ Categorical(w, kind)
y ~ Normal(mu[z], sigma)
'''
"""
    joint = w * np.exp(-((y[:, None] - mu) ** 2) / 2)
    summary = pd.read_csv(fit(spec) / "summary.csv", index_col="name")
    found = summary.loc[["z[1,low]", "z[1,high]", "z[2,low]", "z[2,high]"], "mean"]
    np.testing.assert_allclose(found, (joint / joint.sum(1, keepdims=True)).ravel(), atol=2e-3)
