"""`prev` knows the order and the spacing of its rows, in a fit and in a forecast."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from specs import Results, code, reporting, table

WALK = code("level[time] ~ Normal(prev(level, time, 0), 1)\ny ~ Normal(level[time], 0.7)")
#: Its `r` counts the steps from the first.
COUNTER = "r = prev(r + 1, time, 0)\nreport r\nspare[time] ~ Normal(0, 1)"
YEARS = [2001, 2002, 2003, 2008, 2009]


def with_step(step):
    return f"plates.time.step = {step}\n"


@pytest.fixture
def steps_of(at_start, csv):
    """The step of each label, of a plate whose rows they label or that they index."""

    def run(labels, keys="", rows="time"):
        csv("t", time=labels, y=np.ones(len(labels)))
        results = at_start(table("t", rows) + keys + code(COUNTER + "\ny ~ Normal(spare[time], 1)"))
        return dict(zip(results.labels("r"), results["r"], strict=True))

    return run


@pytest.mark.parametrize("rows", ["time", "row"])
def test_a_gap_is_refused_and_step_fills_it(fit, refusal, csv, rows):
    y = np.array([0.3, -1, 0.4, 6, 5])
    csv("t", time=YEARS, y=y)
    said = refusal(table("t", rows) + WALK)
    assert '"2008" follows "2003"' in said and "step = 1 " in said and 'step = "row"' in said

    results = Results(fit(table("t", rows) + with_step(1) + WALK))
    steps, seen = np.arange(1, 10), np.array(YEARS) - 2001
    prior = np.minimum.outer(steps, steps)
    gain = prior[:, seen] @ np.linalg.inv(prior[np.ix_(seen, seen)] + 0.49 * np.eye(5))
    assert results.labels("level") == [str(year) for year in range(2001, 2010)]
    assert results["level"] == approx(gain @ y, abs=0.1)
    assert results.sd("level") == approx(np.sqrt(np.diag(prior - gain @ prior[seen])), rel=0.1)


@pytest.mark.parametrize(
    "labels",
    [
        ["2024-01-31", "2024-02-29", "2024-03-31", "2024-04-30"],
        ["2023-12-29", "2024-01-31", "2024-02-29", "2024-03-28"],
        ["Nov-23", "Dec-23", "Jan-24", "Feb-24"],
        ["2023-Q3", "2023-Q4", "2024-Q1", "2024-Q2"],
        ["2019-07-01", "2020-07-01", "2021-07-01", "2022-07-01"],
        ["2024-01-01", "2024-01-29", "2024-02-26", "2024-03-25"],
        ["2020-W52", "2020-W53", "2021-W01", "2021-W02"],
        ["30/12/2023", "31/12/2023", "1/1/2024", "2/1/2024"],
        ["2024-03-01 23:00", "2024-03-02 00:00", "2024-03-02 01:00", "2024-03-02 02:00"],
        ["0.083", "0.167", "0.25", "0.333"],
    ],
)
def test_equal_steps_in_any_order_of_the_rows(steps_of, labels):
    expected = {label: step for step, label in enumerate(labels)}
    assert steps_of(labels) == expected
    assert steps_of(labels[::-1], rows="row") == expected


@pytest.mark.parametrize(
    ("labels", "step", "added"),
    [
        (["2024-02-27", "2024-02-28", "2024-03-01"], "1 day", "2024-02-29"),
        (["2023-12-31", "2024-01-31", "2024-03-31"], "1 month", "2024-02-29"),
        (["Oct 2023", "Nov 2023", "Jan 2024"], "1 month", "Dec 2023"),
        (["1659-01", "1659-02", "1659-04"], "1 month", "1659-03"),
        (["202311", "202312", "202402"], "1 month", "202401"),
        (
            [f"2024-03-{day} 00:00+01:00" for day in (27, 28, 30)],
            "1 day",
            "2024-03-29 00:00:00+01:00",
        ),
        (["2023-Q3", "2023-Q4", "2024-Q2"], "1 quarter", "2024-Q1"),
        (["2024-W51", "2024-W52", "2025-W02"], "1 week", "2025-W01"),
        (
            ["2024-01-01 00:00", "2024-01-01 00:30", "2024-01-01 01:30"],
            "30 minutes",
            "2024-01-01 01:00:00",
        ),
    ],
)
def test_the_step_that_is_offered_adds_the_absent_date(steps_of, refusal, labels, step, added):
    found = steps_of(labels, with_step(f'"{step}"'))
    assert found == {labels[0]: 0, labels[1]: 1, added: 2, labels[2]: 3}
    assert f'step = "{step}"' in refusal(table("t", "time") + WALK)
    assert list(steps_of(labels, with_step('"row"')).values()) == [0, 1, 2]


@pytest.mark.parametrize(
    ("labels", "step", "cause"),
    [
        ([1, 2, 3.5], 1, "no whole number of them"),
        ([1, 2, 1e9], 1, "too many of them"),
        (YEARS, '"1 day"', "its step is a number"),
        (["2024-01-01", "2024-01-03"], 1, "its step is a span"),
        (YEARS, '"1 fortnight"', '"1 day"'),
        (["a", "b"], 1, "numbers or dates"),
    ],
)
def test_a_step_that_does_not_suit_the_labels(refusal, csv, labels, step, cause):
    csv("t", time=labels, y=np.ones(len(labels)))
    assert cause in refusal(table("t", "time") + with_step(step) + WALK)


@pytest.mark.parametrize("spacing", ["time - prev(time, time, 2000)", "days / 365"])
def test_a_model_that_uses_the_spacing_needs_no_step(at_start, csv, spacing):
    csv("t", time=YEARS, days=[365, 365, 365, 1825, 365])
    results = at_start(table("t", "time") + reporting(f"prev(r, time, 0) + {spacing}"))
    assert results["r"] == approx(np.array(YEARS) - 2000)


def test_dates_with_two_readings_need_their_format(at_start, refusal, csv):
    dates = ["01/02/2024", "02/01/2024", "01/01/2024", "02/02/2024"]
    csv("t", time=dates, y=[1, 2, 3, 4])
    assert 'dates = "%d/%m/%Y"' in refusal(table("t", "row") + WALK)
    results = at_start(table("t", "row", 'dates = "%d/%m/%Y"') + with_step('"row"') + WALK)
    assert results.labels("level") == ["2024-01-01", "2024-01-02", "2024-02-01", "2024-02-02"]


def test_labels_without_an_order_need_one(steps_of, refusal):
    labels = ["spring", "summer", "autumn"]
    assert steps_of(labels, with_step('"row"')) == {"spring": 0, "summer": 1, "autumn": 2}
    assert 'step = "row"' in refusal(table("t", "time") + WALK)
    assert "only their spelling" in refusal(table("t", "row") + with_step('"row"') + WALK)
    assert steps_of(labels[::-1], f"plates.time = {labels}\n", "row")["autumn"] == 2


@pytest.mark.parametrize(
    "dates", [["2024-01-03", "2024-01-02", "2024-01-01"], ["Jun-24", "May-24", "Apr-24"]]
)
@pytest.mark.parametrize("series", ["prev(y, time, 0)", "cumsum(y, time)"])
def test_a_column_of_dates_must_not_run_backwards(refusal, csv, dates, series):
    csv("t", date=dates, y=[3, 2, 1])
    said = refusal(table("t", "time") + reporting(series))
    assert 'column "date"' in said and f'"{dates[1]}" comes after "{dates[0]}"' in said


def test_a_column_of_dates_and_a_filter_leave_gaps_too(at_start, refusal, csv):
    csv("t", date=["2024-01-01", "2024-01-02", "2024-01-04"], y=[1, 2, 3])
    assert 'step = "1 day"' in refusal(table("t", "time") + WALK)
    filled = at_start(table("t", "time") + with_step('"1 day"') + WALK)
    assert filled.labels("level")[2] == "2024-01-03"
    csv("t", y=[1, 2, -9, 3])
    assert '"4" follows "2"' in refusal(table("t", "time") + 'plates.time.keep = "y > 0"\n' + WALK)


def test_a_name_that_is_both_the_plate_and_a_column_is_ambiguous(at_start, refusal, csv):
    csv("t", time=[2, 4], y=[1, 2])
    model = (
        "k ~ Normal(0, 1)\nhours = time / 2\nc = prev(c + hours, time, 0)\ny ~ Normal(k * c[{}], 1)"
    )
    assert '"time" is ambiguous' in refusal(
        table("t", "row") + "plates.time = 4\n" + code(model.format("time"))
    )
    apart = (
        table("t", "row", 'rename = { time = "at" }')
        + 'plates.time = { labels = [1, 2, 3, 4], from = "at" }\n'
    )
    assert at_start(apart + code(model.format("at") + "\nreport c"))["c"] == approx(
        [0, 0.5, 1.5, 3]
    )


@pytest.fixture
def forecast(ppl, csv, tmp_path):
    def run(*options, **columns):
        csv("later", **columns)
        ppl("predict", "out", "--out", "new", "--force", "--set", "data.t.file=later.csv", *options)
        return Results(tmp_path / "new")

    return run


@pytest.mark.parametrize("layout", ["labels", "column", "index"])
def test_a_forecast_counts_the_steps_from_the_fitted_end(fit, forecast, csv, layout):
    heading = "date" if layout == "column" else "time"
    csv(
        "t", **{heading: pd.date_range("2024-01-01", periods=30).astype(str), "y": np.arange(1, 31)}
    )
    model = "level[time] ~ Normal(prev(level, time, 0) + 1, 0.1)\ny ~ Normal(level[time], 0.01)"
    fit(table("t", "row" if layout == "index" else "time") + code(model))
    new = forecast("--new-levels", "prior", **{heading: ["2024-04-10", "2024-04-11"]})
    assert new["y"][-2:] == approx([101, 102], abs=0.1)
    assert new.sd("y")[-2:] == approx(0.1 * np.sqrt([71, 72]), rel=0.08)


def test_an_outcome_is_forecast_from_its_own_draws(fit, forecast, csv):
    csv("t", time=[1, 2, 3], y=[0, 4, 10])
    model = """
spare ~ Normal(0, 1)
expected = 0.8 * prev(y, time, 0) + 0 * mean(y, time)
y ~ Normal(expected, 1)
report expected"""
    fit(table("t", "time") + code(model))
    new = forecast(time=[4, 5, 6, 7], y=[5, None, None, None])
    assert new["y"] == approx([8, 4, 3.2, 2.56], abs=0.12)
    assert new.sd("y") ** 2 == approx([1, 1, 1.64, 2.05], rel=0.12)
    assert new["expected"] == approx([8, 4, 3.2, 2.56], abs=0.12)
    assert new.warnings == ""


def test_series_that_feed_each_other_are_forecast_together(fit, forecast, csv):
    csv("t", time=[1, 2], x=[0, 4], n=[1, 2])
    model = """
spare ~ Normal(0, 1)
variance = prev(0.5 + 0.25 * (x - n)^2 + 0.5 * variance, time, 1)
n ~ Poisson(prev(n, time, 1) + 1)
x ~ Normal(n, sqrt(variance))
report variance"""
    fit(table("t", "time") + code(model))
    new = forecast(time=[3, 4, 5])
    variances = [0.5 + 0.25 * 4 + 0.5 * 1.25]
    variances += [0.5 + 0.75 * variances[-1]]
    variances += [0.5 + 0.75 * variances[-1]]
    assert new["variance"] == approx(variances, rel=0.06)
    assert new["n"] == approx([3, 4, 5], abs=0.25)
    assert new.sd("x") ** 2 == approx(np.array([3, 7, 12]) + variances, rel=0.15)


@pytest.mark.parametrize(
    ("mean", "series"),
    [
        ("level + 0 * price", "level[time] ~ Normal(prev(level, time, 0) + 1, 0.01)"),
        ("prev(y, time, 0) + 1 + 0 * spare", "spare ~ Normal(0, 1)"),
        ("cumsum(move, time)", "move[time] ~ Normal(1, 0.01)"),
    ],
)
@pytest.mark.parametrize(
    "times", [[2001, 2002, 2003, 2010], [20240129, 20240130, 20240131, 20240207]]
)
def test_nothing_steady_passes_for_the_spacing(fit, forecast, csv, mean, series, times):
    csv("t", time=times[:3], price=[100, 104, 97], y=[1, 2, 3])
    fit(table("t", "time") + code(f"{series}\ny ~ Normal({mean}, 0.01)"))
    assert forecast(time=times[3:], price=[101])["y"][-1] == approx(10, abs=0.05)


def test_a_forecast_adds_no_rows_where_the_model_has_the_spacing(fit, forecast, csv):
    csv("t", time=[1, 2, 3], gap=[1, 1, 1], y=[1, 2, 3])
    model = "level[time] ~ Normal(prev(level, time, 0) + gap, 0.01)\ny ~ Normal(level, 0.01)"
    fit(table("t", "time") + code(model))
    assert forecast(time=[10], gap=[7])["y"] == approx([10], abs=0.05)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"": [1, 2, 3], "date": ["2024-01-03", "2024-01-02", "2024-01-01"]}, "comes after"),
        ({"time": list("abc"), "date": ["2024-01-01", "2024-01-02", "2024-01-05"]}, "follows"),
        ({"year": [2003, 2002, 2001]}, "comes after"),
        ({"t": [3, 2, 1]}, "comes after"),
        ({"when": [20240103, 20240102, 20240101]}, "comes after"),
        ({"date": ["2024-01-03", None, "2024-01-01"]}, "it has a gap"),
        ({"date": ["2024-03-01", "2024-02-30", "2024-02-28"]}, '"2024-02-30"'),
        ({"date": ["2024-01-02", "2024-01-03", "2024-01-01"]}, "comes after"),
    ],
)
def test_a_column_is_the_clock_whatever_labels_the_rows(refusal, csv, columns, cause):
    csv("t", **columns, y=[1, 2, 4])
    assert cause in refusal(table("t", "time") + WALK)


def test_shuffled_times_are_refused_but_not_weeks_that_pass_a_new_year(refusal, at_start, csv):
    csv("t", time=[2, 1, 5, 3, 4], y=[1] * 5)
    assert "comes after" in refusal(table("t", "row") + WALK.replace("time", "row"))
    csv("t", week=[51, 52, 1, 2], t=[9, 7, 4, 3])
    assert list(at_start(table("t", "time") + code(COUNTER))["r"]) == [0, 1, 2, 3]


def test_rows_sorted_by_date_keep_their_old_numbers_and_birthdays_are_no_clock(at_start, csv):
    born = ["1990-05-17", "1961-02-03", "1984-11-30", "1972-08-09"]
    csv("t", **{"": [3, 1, 4, 2]}, born=born, date=[f"2024-01-0{day}" for day in "1234"])
    assert list(at_start(table("t", "time") + code(COUNTER))["r"]) == [0, 1, 2, 3]
    csv("t", born=born)
    assert list(at_start(table("t", "time") + code(COUNTER))["r"]) == [0, 1, 2, 3]


def test_a_forecast_that_lacks_its_start_says_so(fit, forecast, csv):
    csv("t", time=[1, 2, 3], y=[1, 2, None])
    fit(table("t", "time") + code("a ~ Normal(0, 1)\ny ~ Normal(a * prev(y, time, 0), 1)"))
    assert "the last outcome of the fit" in forecast(time=[4]).warnings
