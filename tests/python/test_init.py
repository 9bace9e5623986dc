"""`ppl init`, from the list of examples to a spec that fits."""

from pathlib import Path

import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
SPECS = [EXAMPLES / "cells.toml", *sorted(EXAMPLES.glob("specs/*.toml"))]
MATCHES = "winner,loser\nAda,Bo\nBo,Cy\nAda,Cy\n"


def test_it_lists_each_example_with_its_purpose(ppl):
    lines = [line.split(maxsplit=1) for line in ppl("init").stdout.splitlines()[1:]]
    assert lines == [[spec.stem, spec.read_text().splitlines()[0][2:]] for spec in SPECS]


def test_an_unknown_name_gets_the_nearest_and_the_list(ppl, tmp_path):
    message = ppl("init", "survial", status=2).stderr
    assert 'there is no example "survial"; did you mean "survival"?' in message
    assert ppl("init").stdout in message
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec.stem)
def test_without_data_the_example_is_written_as_it_is(ppl, tmp_path, spec):
    advice = ppl("init", spec.stem).stdout
    assert (tmp_path / spec.name).read_text() == spec.read_text()
    assert "put your own file in the place of" in advice


@pytest.mark.parametrize("data", ["matches.csv", "./raw/m.csv", 'raw/Zoë\'s "best" \\ games.csv'])
@pytest.mark.parametrize("spec", ["rank.toml", "raw/rank.toml", "linked/rank.toml"])
def test_the_spec_finds_its_data_from_where_it_lies(ppl, tmp_path, data, spec):
    (tmp_path / "raw" / "deep").mkdir(parents=True)
    (tmp_path / "linked").symlink_to("raw/deep")
    (tmp_path / data).write_text(MATCHES)
    done = ppl("init", "bradley-terry", data, "--out", spec)
    assert done.stderr == ""
    assert "your own file" not in done.stdout
    assert f"ppl fit {spec} --out results" in done.stdout
    assert str(tmp_path) not in (tmp_path / spec).read_text()
    ppl("plan", spec)


def test_files_go_to_the_entries_in_order(ppl, tmp_path):
    (tmp_path / "pupils.csv").write_text("y,x,group\n1,0,a\n2,1,b\n")
    (tmp_path / "schools.csv").write_text("group,u\na,1\nb,2\n")
    advice = ppl("init", "varying-slopes", "pupils.csv").stdout
    assert 'in the place of "groups.csv", with "group" and "u"' in advice
    done = ppl("init", "varying-slopes", "pupils.csv", tmp_path / "schools.csv", "--force", "-q")
    assert done.stdout + done.stderr == ""
    ppl("plan", "varying-slopes.toml")


def test_the_remedy_for_lacking_columns_works(ppl, tmp_path):
    (tmp_path / "trial.csv").write_text("Time,died,treated,age\n5,1,0,60\n8,0,1,70\n")
    warning, remedy = ppl("init", "survival", "trial.csv").stderr.splitlines()
    assert 'trial.csv lacks the columns "time" and "event", but has "Time" and "died"' in warning
    assert remedy.strip() == 'rename = { "Time" = "time", "YOUR event" = "event" }'
    ppl("plan", "survival.toml", status=2)
    spec = tmp_path / "survival.toml"
    remedy = remedy.replace("YOUR event", "died")
    spec.write_text(spec.read_text().replace('["subject"]', f'["subject"], {remedy}'))
    ppl("plan", spec)


def test_a_matrix_without_columns_is_told_so(ppl, tmp_path):
    (tmp_path / "counts.csv").write_text(",CD4,CD8\nc1,1,0\nc2,3,5\n")
    warning = ppl("init", "batch-factors", "counts.csv").stderr
    assert 'counts.csv lacks the column "batch", and has no others' in warning


def test_a_file_that_cannot_be_read_still_gets_its_spec(ppl, tmp_path):
    (tmp_path / "empty.csv").touch()
    assert "the columns could not be checked: " in ppl("init", "trend", "empty.csv").stderr
    assert '"empty.csv"' in (tmp_path / "trend.toml").read_text()


def test_only_force_replaces_a_file(ppl, tmp_path):
    spec = tmp_path / "trend.toml"
    spec.write_text("mine")
    assert "trend.toml exists; replace it with --force" in ppl("init", "trend", status=2).stderr
    assert spec.read_text() == "mine"
    ppl("init", "trend", "--force")
    assert "[model]" in spec.read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.csv"], "absent.csv does not exist"),
        (["a.csv", "b.csv"], '2 files were given, but "trend" takes only series'),
        (["--out", ".", "--force"], ". is a folder"),
        (["--out", "absent/trend.toml"], "absent/trend.toml"),
    ],
)
def test_a_wrong_call_writes_nothing(ppl, tmp_path, arguments, message):
    assert message in ppl("init", "trend", *arguments, status=2).stderr
    assert not any(tmp_path.iterdir())
