"""A fit that samples: its settings, its files, its checkpoints, and what is asked of it later."""

import io
import json
import re

import arviz
import numpy as np
import pandas as pd
import ppl_svi
import pytest
from pytest import approx
from specs import Results, code, edit_checkpoint, table

MODEL = "mu ~ Normal(0, 5)\na[town] ~ Normal(mu, 1)\ny ~ Normal(a[town], 1)"
ROWS = pd.DataFrame({"town": list("ppqqrr"), "y": [1.0, 2, 4, 5, -1, 0]})
SPEC = table("t", "row") + code(MODEL)

# The closed form, in the order mu, a[p], a[q], a[r].
PRECISION = np.block([[1 / 25 + 3, -np.ones((1, 3))], [-np.ones((3, 1)), 3 * np.eye(3)]])
COVARIANCE = np.linalg.inv(PRECISION)
MEAN = COVARIANCE @ [0, 3, 9, -1]


@pytest.fixture(autouse=True)
def rows(tmp_path):
    ROWS.to_csv(tmp_path / "t.csv", index=False)


def test_the_files_agree_with_the_closed_form_and_with_arviz(fit):
    results = Results(fit(SPEC))
    summary = results.summary
    assert list(summary.columns[5:]) == ["ess_bulk", "ess_tail", "r_hat"]
    assert summary["mean"].to_numpy() == approx(MEAN, abs=0.06)
    assert summary["sd"].to_numpy() == approx(np.sqrt(np.diag(COVARIANCE)), rel=0.06)

    written = arviz.from_netcdf(results.folder / "posterior.nc")
    assert written.posterior["a"].shape == (4, 1000, 3)
    theirs = arviz.summary(written, round_to="none").loc[summary.index]
    # ArviZ 1 has other tails by default.
    tails = arviz.ess(written, method="tail", prob=(0.05, 0.95))
    theirs["ess_tail"] = [float(tails["mu"]), *tails["a"].values]
    for column in ["mean", "sd", "ess_bulk", "ess_tail", "r_hat"]:
        assert summary[column].to_numpy() == approx(theirs[column].to_numpy(float), rel=1e-3)

    statistics, run = written.sample_stats, results.run
    assert statistics["diverging"].dtype == bool
    assert run["diagnostics"]["bfmi"] == approx(
        np.min(np.asarray(arviz.bfmi(statistics["energy"].values))), rel=0.01
    )
    assert statistics["n_steps"].sum() < run["sampler"]["gradients"]
    assert (run["method"], run["status"], results.reliability) == ("nuts", "converged", "good")


@pytest.mark.parametrize(
    ("in_file", "options", "method"),
    [
        ("", ["--method", "svi"], "fixed-draws"),
        ("", ["--guide", "mean-field"], "fixed-draws"),
        ("", ["--particles", 1], "fixed-draws"),
        ("", ["--epochs", 3], "fixed-draws"),
        ("", ["--restarts", 2], "nuts"),
        ("plates.row.batch = 2", [], "nuts"),
        ('fit = { guide = "map", steps = 3 }', ["--method", "nuts"], "nuts"),
        ('fit = { method = "nuts", chains = 2 }', ["--guide", "map"], "fixed-draws"),
    ],
)
def test_the_settings_choose_the_method(fit, ppl, in_file, options, method):
    results = Results(fit(SPEC + in_file, *options))
    assert results.run["method"] == method
    plan = json.loads(ppl("plan", "spec.toml", "--json", *options).stdout)
    assert plan["method"] == ("nuts" if method == "nuts" else "svi")
    assert plan["planned_bytes"] == results.run["planned_bytes"]
    again = ppl("summary", "out", "--csv").stdout
    assert again == (results.folder / "summary.csv").read_text()


def test_settings_of_both_methods_are_refused(refusal):
    assert '"steps" is a setting of svi, but "chains" asks for nuts' in refusal(
        SPEC + "fit = { chains = 2, steps = 5 }"
    )
    assert '"warmup" is a setting of nuts' in refusal(SPEC + 'fit = { method = "svi", warmup = 5 }')
    assert "no real latent" in refusal(
        code("param c = 0\n1 ~ Normal(c, 1)") + 'fit.method = "nuts"'
    )


def test_a_budget_without_room_for_chains_gets_the_guide_and_says_so(fit, ppl):
    results = Results(fit(SPEC, "--memory", "100KiB"))
    assert results.run["method"] == "fixed-draws"
    assert "was not sampled" in " ".join(results.run["diagnostics"]["advice"])
    done = ppl("fit", "spec.toml", "--out", "o", "--memory", "100KiB", "--method", "nuts", status=3)
    assert "sampling needs" in done.stderr


def test_short_chains_are_poor_and_the_advice_mends_that(fit, ppl):
    short = Results(fit(SPEC, "--chains", 2, "--draws", 30))
    assert (short.reliability, short.run["status"]) == ("poor", "step-limit")
    assert "too few effective draws of" in short.warnings
    [advised] = re.findall(
        r"--resume, and ask for (\d+) draws", short.run["diagnostics"]["advice"][1]
    )
    refused = ppl("fit", "spec.toml", "--out", "out", "--resume", "--chains", 3, status=2)
    assert "its 2 chains have begun" in refused.stderr
    longer = Results(fit(SPEC, "--resume", "--draws", advised))
    assert (longer.reliability, longer.run["sampler"]["chains"]) == ("good", 2)
    assert longer.warnings == ""


def test_a_guide_can_go_on_to_be_sampled(fit):
    assert Results(fit(SPEC, "--method", "svi")).reliability == "poor"
    assert Results(fit(SPEC, "--resume", "--method", "nuts")).reliability == "good"


def test_a_seed_gives_the_same_draws_on_any_threads_and_with_any_checkpoints(fit):
    length = ["--chains", 3, "--draws", 20_000]
    one = fit(SPEC, *length, "--threads", 1, out="one")
    other = fit(SPEC, *length, "--threads", 3, "--checkpoint-every", 0.001, out="other")
    assert (one / "summary.csv").read_text() == (other / "summary.csv").read_text()


@pytest.mark.filterwarnings("ignore::ppl_svi.FitWarning")
@pytest.mark.parametrize("phase", ["guide", "warm-up", "sampling"])
def test_an_interrupted_fit_resumes_to_the_same_bits(tmp_path, phase):
    settings = {"warmup": 60_000, "draws": 40_000, "chains": 2, "threads": 1}
    stopped = ppl_svi.fit(MODEL, ROWS, progress=lambda now: now.phase == phase, **settings)
    assert stopped.status == "interrupted"
    assert stopped.mean("a") == approx(MEAN[1:], abs=0.3)
    stopped.save(tmp_path / "fit")
    resumed = ppl_svi.load(tmp_path / "fit", ROWS)
    assert resumed.status == "interrupted"
    whole = ppl_svi.fit(MODEL, ROWS, **settings)
    assert (resumed.run().draws("a") == whole.draws("a")).all()


def test_the_draws_outlive_the_version_of_the_sampler(fit, ppl):
    folder = fit(SPEC)
    with edit_checkpoint(folder) as file:
        file["chains/state"].attrs["version"] = "nuts/0"
    assert ppl("summary", "out", "--csv").stdout == (folder / "summary.csv").read_text()
    assert "start afresh" in ppl("fit", "spec.toml", "--out", "out", "--resume").stderr


def test_expressions_and_predictions_keep_the_correlations(fit, ppl, tmp_path):
    fit(SPEC, "--method", "nuts")
    contrast = pd.read_csv(io.StringIO(ppl("summary", "out", 'a["q"] - mu', "--csv").stdout))
    weights = np.array([-1, 0, 1, 0])
    assert contrast["sd"][0] == approx(np.sqrt(weights @ COVARIANCE @ weights), rel=0.06)

    ppl("predict", "out", "--out", "same", "--log-likelihood")
    same = arviz.from_netcdf(tmp_path / "same/posterior.nc")
    means = same.posterior["a"].values[..., [0, 0, 1, 1, 2, 2]]
    expected = -((ROWS.y.to_numpy() - means) ** 2 + np.log(2 * np.pi)) / 2
    assert same.log_likelihood["y"].values == approx(expected)

    (tmp_path / "new.csv").write_text("town\nq\ns\n")
    new_rows = ["--set", "data.t.file=new.csv", "--new-levels", "prior", "--steps", 10]
    ppl("predict", "out", "--out", "new", *new_rows)
    new = Results(tmp_path / "new")
    assert new["y"] == approx(MEAN[[2, 0]], abs=0.12)
    assert new.sd("y") ** 2 == approx([COVARIANCE[2, 2] + 1, COVARIANCE[0, 0] + 2], rel=0.1)


def test_python_has_the_chains_of_the_files(tmp_path):
    fit = ppl_svi.fit(MODEL, ROWS)
    assert fit.reliability == "good" and "4 chains of 1000 draws; reliability good" in repr(fit)
    assert "Reliability: good" in fit._repr_html_()
    assert list(fit.summary("a").columns[5:]) == ["ess_bulk", "ess_tail", "r_hat"]
    assert fit.draws("a").shape == (1000, 3)
    fit.save(tmp_path / "fit")
    ours, written = fit.to_arviz(), arviz.from_netcdf(tmp_path / "fit/posterior.nc")
    for group in ("posterior", "sample_stats"):
        for name, values in written[group].data_vars.items():
            assert ours[group][name].dtype == values.dtype
            assert (ours[group][name].values == values.values).all()
    assert fit.to_arviz(7, log_likelihood=True).log_likelihood["y"].shape == (4, 7, 6)

    draws = fit.draws("a")
    assert (fit.run(2).draws("a") == draws).all() and fit.reliability == "good"


def test_python_warns_of_a_poor_fit_and_again_when_it_is_loaded(tmp_path):
    with pytest.warns(ppl_svi.FitWarning, match="reliability is poor"):
        fit = ppl_svi.fit(MODEL, ROWS, guide="mean-field")
    fit.save(tmp_path / "fit")
    with pytest.warns(ppl_svi.FitWarning, match="reliability is poor"):
        assert ppl_svi.load(tmp_path / "fit").reliability == "poor"


def test_a_summary_of_an_unchecked_guide_says_so(fit, ppl):
    fit(SPEC, "--steps", 10, "--learning-rate", 0.1)
    done = ppl("summary", "out", "--csv")
    assert done.stderr.startswith("Reliability: approximate") and "means" in done.stderr
    assert "Reliability" not in done.stdout


@pytest.mark.filterwarnings("ignore::ppl_svi.FitWarning")
def test_resumed_chains_get_as_long_as_they_were_asked_to_be(fit, ppl, tmp_path):
    (tmp_path / "spec.toml").write_text(SPEC)
    stopped = ppl_svi.fit(
        tmp_path / "spec.toml", draws=60_000, progress=lambda now: now.phase == "sampling"
    )
    assert stopped.status == "interrupted"
    stopped.save(tmp_path / "out")
    assert Results(fit(SPEC, "--resume")).run["sampler"]["draws"] == 60_000


@pytest.mark.parametrize("key", ["chains", "warmup", "restarts"])
def test_what_the_chains_began_with_cannot_change(fit, ppl, key):
    fit(SPEC)
    said = ppl("fit", "spec.toml", "--out", "out", "--resume", f"--{key}", 3, status=2).stderr
    assert f'"{key}" can no longer change' in said


def test_one_chain_is_not_run_for_more_than_it_can_keep(fit):
    results = Results(fit(SPEC, "--chains", 1))
    assert results.reliability == "good" and results.run["sampler"]["thinning"] <= 4


def test_arviz_is_never_given_a_draw_twice():
    draws = ppl_svi.fit(MODEL, ROWS).to_arviz(5000).posterior["mu"]
    assert draws.shape == (4, 1000)


def test_steps_that_void_the_draws_say_so():
    fit = ppl_svi.fit("param m = 0\nmu ~ Normal(m, 1)\ns ~ HalfNormal(1)\ny ~ Normal(mu, s)", ROWS)
    with pytest.warns(ppl_svi.FitWarning) as said:
        fit.run(2)
    assert any("the draws no longer hold" in str(each.message) for each in said)


def test_classes_of_new_rows_can_index(fit, ppl, tmp_path):
    data = 'data.m = { values = [-3, 5], dims = ["k"] }\n'
    model = "w[k] ~ Dirichlet(2, k)\nz[row] ~ Categorical(w, k)\ny ~ Normal(m[z], 0.7)"
    weights = Results(fit(table("t", "row") + data + code(model)))["w"]
    (tmp_path / "new.csv").write_text("town\nq\n")
    ppl("predict", "out", "--out", "new", "--set", "data.t.file=new.csv")
    assert Results(tmp_path / "new")["y"] == approx(weights @ [-3, 5], abs=0.4)


def test_a_heavy_tail_keeps_more_draws_which_are_stored_and_written(fit):
    results = Results(fit(table("t", "row") + code("x ~ LogNormal(0, 1)\n" + MODEL)))
    draws = arviz.from_netcdf(results.folder / "posterior.nc").posterior["x"]
    assert draws.shape[1] == results.run["sampler"]["draws"] > 1000
    assert results.summary.loc["x", "sd"] == approx(np.sqrt(np.expm1(1) * np.e), rel=0.15)
    squares = (draws.values - draws.values.mean()) ** 2
    error = squares.std() / squares.mean() / np.sqrt(arviz.ess(squares, method="mean")) / 2
    assert results.run["diagnostics"]["sd_error"]["x"] == approx(float(error), rel=0.02)
    assert ppl_svi.load(results.folder).sd("x") == approx(draws.values.std(), rel=1e-3)


@pytest.mark.parametrize(
    ("prior", "reliability", "words"),
    [
        ("LogNormal(0, 5)", "poor", "the quantiles can be trusted"),
        ("HalfCauchy(1)", "good", "may have no mean or sd"),
    ],
)
def test_an_sd_that_the_draws_cannot_give_is_named(fit, prior, reliability, words):
    run = Results(fit(table("t", "row") + code(f"x ~ {prior}\n" + MODEL))).run
    assert run["diagnostics"]["reliability"] == reliability
    advice = " ".join(run["diagnostics"]["advice"])
    assert "sd of x has a Monte Carlo error" in advice
    assert words in advice
