"""Every command, flag and exit status of the program, and the files that it writes."""

import io
import json
import re
import shutil
import signal
import subprocess
import time

import h5py
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

MEAN, SD = np.array([2, 3]), np.sqrt([1 / 4, 1 / 2])
COLUMNS = ["mean", "sd", "q5", "q50", "q95"]
COMMANDS = ["init", "fit", "plan", "simulate", "predict", "summary", "inspect", "devices"]
RESULTS = {"summary.csv", "moments.h5", "posterior.nc", "run.json"}


def flags(**values):
    return [x for key, value in values.items() for x in (f"--{key.replace('_', '-')}", value)]


def files_in(folder):
    return {file.name for file in folder.iterdir()}


def record_in(folder):
    return json.loads((folder / "run.json").read_text())


def has(found, **expected):
    """Later releases may add keys."""
    assert {key: found[key] for key in expected} == expected


def has_keys(found, keys):
    assert set(keys.split()) - set(found) == set()


@pytest.fixture
def fitted(cli, houses, tmp_path):
    cli("fit", houses, "--out", "fit")
    return tmp_path / "fit"


def test_help_and_version(cli):
    assert re.match(r"ppl \d+\.\d+\.\d+", cli("--version").stdout)
    for command in COMMANDS:
        assert command in cli("--help").stdout
        text = cli(command, "--help").stdout
        assert [flag for flag in ("-q,", "--quiet", "-v,", "--verbose") if flag not in text] == []


def test_verbosity(cli, houses):
    def said(*options):
        done = cli("fit", houses, "--out", "fit", "--force", *options)
        return len((done.stdout + done.stderr).splitlines())

    assert said("-q") == said("--quiet") == 0
    assert 0 < said() < min(said("-v"), said("--verbose"))
    assert "gradient" in cli("fit", houses, "--out", "timed", "--profile").stdout


def test_the_files_of_a_fit(fitted):
    assert files_in(fitted) >= {*RESULTS, "checkpoint.h5", "report.html"}
    assert "Cook" in (fitted / "report.html").read_text()

    summary = pd.read_csv(fitted / "summary.csv")
    assert list(summary.columns[:6]) == ["name", *COLUMNS]
    assert list(summary.name) == ["a[Cook]", "a[Lake]"]
    assert summary.q95.to_numpy() == approx(stats.norm.ppf(0.95, MEAN, SD), abs=0.04)

    with h5py.File(fitted / "moments.h5") as moments:
        assert moments["a/mean"][:] == approx(MEAN, abs=0.02)
        assert moments["a/sd"][:] == approx(SD, abs=0.02)
        assert list(moments["_labels/county"].asstr()) == ["Cook", "Lake"]
        assert moments["a/mean"].dims[0][0] == moments["_labels/county"]

    with h5py.File(fitted / "posterior.nc") as file:
        posterior = file["posterior"]
        names = [dimension[0].name.split("/")[-1] for dimension in posterior["a"].dims]
        assert (names, posterior["a"].shape) == (["chain", "draw", "county"], (1, 1000, 2))
        assert posterior["a"][0].mean(0) == approx(MEAN, abs=0.1)
        texts = {
            key: np.asarray(value).astype(str).item() for key, value in posterior.attrs.items()
        }
    has(texts, inference_method="variational", guide="mean-field", inference_library="ppl")
    has_keys(texts, "inference_library_version")


def test_the_record_of_a_fit(fitted, houses):
    record = record_in(fitted)
    has(record, status="converged", method="fixed-draws", draws=1000, device="cpu")
    has(record, seed=0, kept_seed=0, context_bytes=0, library_bytes=0, warnings=[], overrides=[])
    has(record, spec=houses.read_text(), spec_file=str(houses))
    has_keys(record, "data_bytes restart_elbos version")
    for key in ["steps", "step_ms", "planned_bytes", "allocated_bytes", "peak_rss_bytes"]:
        assert record[key] > 0
    joint = stats.norm.logpdf([2, 3, -1, 3, 0, 3]).sum()
    assert record["elbo"] == approx(joint - stats.norm.logpdf(0, 0, SD).sum(), abs=0.05)
    assert len(record["history"]["step"]) == len(record["history"]["elbo"]) > 0

    has(record["settings"], guide="mean-field", blocks=[], particles=1, restarts=1, steps=None)
    has(record["settings"], learning_rate=None, threads="auto", precision="float64")
    has(record["diagnostics"], converged=True)
    [(worst, factor)] = record["diagnostics"]["sd_understated_by"].items()
    assert worst in {"a[Cook]", "a[Lake]"} and factor == approx(1, abs=0.02)
    has_keys(record["diagnostics"], "verdict advice pareto_k")


def test_the_flags_of_a_fit(cli, houses, tmp_path):
    (tmp_path / "spec.toml").write_text(houses.read_text() + "\n[fit]\nseed = 1\n")
    shutil.copy(houses.parents[1] / "data" / "houses.csv", tmp_path)
    fit = ["fit", "spec.toml", "--set", "data.houses.file=houses.csv", "--force", "--out", "fit"]
    settings = {"guide": "mean-field", "particles": 2, "restarts": 2, "steps": 3, "threads": 1}
    settings |= {"learning_rate": 1e-9, "precision": "float32"}
    others = flags(seed=5, draws=11, device="cpu", blocks="county", init="a=[7, 9]")
    cli(*fit, *flags(**settings), *others, *flags(memory="512MiB", checkpoint_every=30))
    record = record_in(tmp_path / "fit")
    has(record["settings"], **settings, blocks=["county"])
    has(record, status="step-limit", method="adam", steps=3, seed=5, draws=11, device="cpu")
    assert record["kept_seed"] == 5 + np.argmax(record["restart_elbos"])
    assert "data.houses.file=houses.csv" in record["overrides"]
    assert list(pd.read_csv(tmp_path / "fit" / "summary.csv")["mean"]) == approx([7, 9], abs=1e-4)

    cli(*fit, "--set", "plates.house.batch=2", "--epochs", 4)
    has(record_in(tmp_path / "fit"), steps=8, seed=1)
    cli(*fit[:4], "--out", "fit", "--set", "plates.house.batch=2", "--resume", "--steps", 9)
    has(record_in(tmp_path / "fit"), steps=9)


def test_an_amortised_latent_has_no_parameters_for_its_rows(cli, tmp_path):
    (tmp_path / "spec.toml").write_text(
        'data.y = { values = [2, 4, 6, 8], dims = ["row"] }\nplates.row.batch = 2\n'
        "model.code = '''\nz[row] ~ Normal(0, 1)\ny ~ Normal(z, 1)'''"
    )
    for options, is_stored in [([], True), (["--amortize", "z"], False)]:
        cli("fit", "spec.toml", "--out", "fit", "--force", "--steps", 2, *options)
        has(record_in(tmp_path / "fit"), method="stochastic")
        with h5py.File(tmp_path / "fit" / "checkpoint.h5") as checkpoint:
            assert ("z.loc" in checkpoint["attempts/0/parameters"]) == is_stored


def test_exit_statuses(cli, houses, fitted, tmp_path):
    cli("no-such-command", status=2)
    cli("fit", houses, "--out", fitted, status=2)
    cli("fit", houses, "--out", "other", "--set", "fit.no_such_key=1", status=2)
    cli("fit", houses, "--out", "other", "--memory", "8B", status=3)
    cli("fit", houses, "--out", "other", "--device", "cuda:999", status=3)
    (tmp_path / "spec.toml").write_text("model.code = '''x ~ Flat()\ntarget += sqrt(-1 - x^2)'''")
    cli("fit", "spec.toml", "--out", "diverged", status=3)
    has(record_in(tmp_path / "diverged"), status="diverged")
    assert record_in(tmp_path / "diverged")["error"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption(number, program, houses, tmp_path):
    options = flags(out=tmp_path, steps=10**9, learning_rate=0.01, checkpoint_every=0.05)
    with subprocess.Popen([program, "fit", houses, "-q", *map(str, options)]) as process:
        try:
            deadline = time.monotonic() + 50
            while not (tmp_path / "checkpoint.h5").exists():
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.01)
            process.send_signal(number)
            assert process.wait(60) == 130
        finally:
            process.kill()
    has(record_in(tmp_path), status="interrupted")


def test_plan(cli, houses, release):
    assert "a[county]" in cli("plan", houses).stdout
    plan = json.loads(cli("plan", houses, "--json").stdout)
    has(plan, steps=None, steps_per_epoch=1, device="cpu")
    has_keys(plan, "data_bytes")
    has_keys(plan["memory"], "parameters optimizer constants minibatch scratch")
    has_keys(plan["largest"][0], "name label kind reason shape bytes")
    assert plan["planned_bytes"] >= plan["largest"][0]["bytes"] > 0
    has(plan["sites"][0], name="a", kind="latent", distribution="Normal", plates=["county"])
    has(plan["sites"][1], name="y", kind="observed", shape=[4])

    spec = release / "specs" / "settings.toml"
    options = flags(guide="mean-field", blocks="term", amortize="z", particles=3, memory="1GB")
    options += flags(learning_rate=0.1, seed=1, threads=1, precision="float64", device="cpu")
    options += flags(draws=5, restarts=3, checkpoint_every=5, init="one=2")
    plan = json.loads(cli("plan", spec, "--json", "--steps", 7, *options).stdout)
    has(plan, steps=7, steps_per_epoch=2)
    plan = json.loads(
        cli("plan", spec, "--json", *flags(epochs=5, set="plates.row.batch=1")).stdout
    )
    has(plan, steps=20)
    has(next(each for each in plan["plates"] if each["name"] == "row"), size=4, batch=1)


def test_summary(cli, fitted):
    def table(*arguments):
        return pd.read_csv(io.StringIO(cli("summary", fitted, "--csv", *arguments).stdout))

    assert "a[Cook]" in cli("summary", fitted).stdout
    assert list(table().name) == ["a[Cook]", "a[Lake]"]
    negated = table(*flags(draws=4000, seed=1, threads=1, device="cpu"), "--", "-a")
    assert list(negated.columns[:6]) == ["county", *COLUMNS]
    assert negated["mean"].to_numpy() == approx(-MEAN, abs=0.06)
    assert table("a > 2")["mean"].to_numpy() == approx(stats.norm.sf(2, MEAN, SD), abs=0.08)


def test_predict(cli, fitted, release, tmp_path):
    out = tmp_path / "new"
    cli("predict", fitted, "--out", out, "--log-likelihood", *flags(draws=500, seed=3))
    assert files_in(out) >= RESULTS
    has(record_in(out), fit=str(fitted), new_plates=[], steps=0, draws=500, seed=3, warnings=[])
    has_keys(record_in(out), "version overrides")
    with h5py.File(out / "posterior.nc") as file:
        assert list(file["observed_data/y"]) == [1, 6, 2, 5]
        assert file["posterior_predictive/y"][0].mean(0) == approx([2, 3, 2, 2], abs=0.3)
        expected = stats.norm.logpdf([1, 6, 2, 5], file["posterior/a"][0][:, [0, 1, 0, 0]])
        assert file["log_likelihood/y"][0] == approx(expected, abs=1e-4)

    def predicted(*options, status=0):
        new = f"data.houses.file={release / 'data' / 'new_houses.csv'}"
        cli("predict", fitted, "--out", out, "--force", "--set", new, *options, status=status)
        with h5py.File(out / "moments.h5") as moments:
            return moments["y/mean"][0]

    predicted(status=2)
    options = flags(threads=1, device="cpu", memory="1GB")
    assert predicted("--new-levels", "prior", *options) == approx(0, abs=0.3)
    for length in ["--steps", "--epochs"]:
        mean = predicted("--new-levels", "fit", length, 2000, "--learning-rate", 0.01)
        assert mean == approx(4, abs=0.6)
        has(record_in(out), steps=2000)


def test_simulate(cli, release, tmp_path):
    spec, out = release / "specs" / "simulation.toml", tmp_path / "fake"
    cli("simulate", spec, "--out", out)
    assert files_in(out) >= {"counts.h5ad", "houses.csv", "truth.h5", "spec.toml"}
    assert list(pd.read_csv(out / "houses.csv").y) == approx([-7] * 4, abs=0.01)
    counts = json.loads(cli("inspect", out / "counts.h5ad", "--json").stdout)
    has(counts, rows=50, columns=2, sum=approx(50 * 400, rel=0.04))
    cli("plan", out / "spec.toml")

    options = flags(seed=3, threads=1, precision="float64", device="cpu", set="truth.mu=5")
    cli("simulate", spec, "--out", out, "--force", *options)
    with h5py.File(out / "truth.h5") as truth:
        assert (truth["mu"][()], list(truth["b"])) == (5, [0, 1])
        assert len(truth["_labels/gene"]) == 2


def test_inspect(cli, release):
    def inspected(name, *options):
        return json.loads(cli("inspect", release / "data" / name, "--json", *options).stdout)

    assert "c1" in cli("inspect", release / "data" / "cells.h5ad").stdout
    cells = inspected("cells.h5ad", "--layer", "doubled", "--labels", "alias")
    has(cells, kind="matrix", format="h5ad", storage="dense float32", matrix="layers/doubled")
    has(cells, rows=4, columns=3, nonzeros=6, missing=0, sum=42, min=0, max=12, counts=True)
    has(cells, first_row="c1", last_row="c4", first_column="A", last_column="C", layers=["doubled"])
    has(next(each for each in cells["obs"] if each["name"] == "batch"), kind="text", levels=2)
    assert "alias" in [column["name"] for column in cells["var"]]

    assert inspected("features.h5", "--genome", "mouse")["sum"] == 7
    proteins = inspected("features.h5", "--feature-type", "Antibody Capture")
    assert proteins["sum"] == 9
    assert set(proteins["genomes"]) == {"human", "mouse"}
    assert set(proteins["feature_types"]) == {"Gene Expression", "Antibody Capture"}
    has(inspected("wide.csv", "--transpose"), rows=3, columns=2)
    cube = inspected("cells.h5ad", "--path", "uns/cube")
    has(cube, kind="array", shape=[2, 2, 2], missing=0, min=0, max=7)

    people = inspected("people.csv")
    has(people, kind="table", rows=3, columns=4)
    town, score = people["variables"][2:]
    has(town, name="home.town", kind="text", missing=0, levels=2, first_levels=["Ayr", "Ely"])
    has(score, name="score", kind="numbers", missing=1, min=1.5, max=2.5)


def test_inspect_finds_a_slip_among_numbers(cli, tmp_path):
    (tmp_path / "slip.csv").write_text("town,age\nAyr,30\nEly,4O\nAyr,50\nEly,60\n")
    has(json.loads(cli("inspect", "slip.csv", "--json").stdout)["variables"][1], not_a_number="4O")


def test_init(cli, release, tmp_path):
    names = "cells batch-factors differential-expression deconvolution two-modalities"
    names += " varying-slopes ratings topics survival trend bradley-terry"
    has_keys(cli("init").stdout.split(), names)
    cli("init", "bradley-terry", release / "data" / "matches.csv")
    cli("plan", "bradley-terry.toml")
    cells = ["init", "cells", release / "data" / "cells.h5ad", "--out", "bradley-terry.toml"]
    cli(*cells, status=2)
    cli(*cells, "--force")
    assert "cells.h5ad" in (tmp_path / "bradley-terry.toml").read_text()


def test_devices(cli, program):
    assert cli("devices").stdout.startswith("cpu")
    checked = subprocess.run([program, "devices", "--check"], capture_output=True, text=True)
    assert checked.returncode == (0 if "agrees with" in checked.stdout else 3)
