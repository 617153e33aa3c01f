"""The release gate: its verdict in the command, and the same in the report, in Chromium."""

import functools
import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from browser import Browser

SMALL = ("--steps", 300, "--inducing", 16)
STATUS = {"better": 0, "same": 0, "worse": 3, "unknown": 1}


def sales(count, seed, noise=0.2):
    dice = np.random.default_rng(seed)
    a, b = dice.normal(size=(2, count))
    y = a + b + dice.normal(0, noise, count)
    return pd.DataFrame({"a": a, "b": b, "price": dice.uniform(50, 150, count), "y": y}).round(4)


@pytest.fixture(scope="module")
def fitted(train, saved):
    """fitted(*flags) predicts y from the same 3,000 rows."""
    return functools.partial(train, saved(sales(3000, 0)), "y", *SMALL)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("browser")) as browser:
        yield browser


@pytest.fixture
def gate(farpoint, saved, browser, tmp_path):
    """gate(verdict, newer, older, rows, *flags) checks the status, the text and the page."""

    def gate(verdict, newer, older, rows, *flags):
        asked = (newer, saved(rows), "--against", older, *flags)
        against = json.loads(farpoint("evaluate", *asked, "--json").stdout)["against"]
        assert against["verdict"] == verdict, against
        assert str(older) in against["summary"]
        text = farpoint("evaluate", *asked, "--fail-if-worse", status=STATUS[verdict]).stdout
        assert f"Verdict: {verdict}. {against['summary']}." in text
        assert all(reason in text for reason in against["reasons"])
        assert bool(against["reasons"]) == (verdict != "same")

        farpoint("report", *asked, "--out", tmp_path / "page.html")
        browser.open((tmp_path / "page.html").as_uri())
        assert browser.errors == []
        assert not re.search("NaN|undefined|null", browser.each("main")[0])
        heading, *reasons = browser.each(".conclusion")[0].splitlines()
        assert heading == against["summary"]
        assert [reason.split("; see")[0] for reason in reasons] == [
            reason.split("; see")[0] for reason in against["reasons"]
        ]
        assert ("alarm" in browser.each(".conclusion", "node.className")[0]) == (verdict == "worse")
        return against

    return gate


def test_another_seed_is_the_same(gate, fitted):
    gate("same", fitted("--seed", 1), fitted(), sales(2000, 1))


def test_a_lost_input_is_worse_and_its_return_better(gate, farpoint, fitted, saved):
    rows, blind = sales(1000, 1), fitted("--ignore", "b")
    against = gate("worse", blind, fitted(), rows)
    assert against["breaking_changes"] == ['lost inputs: "b"']
    for side, model in (("older", fitted()), ("newer", blind)):
        alone = json.loads(farpoint("evaluate", model, saved(rows), "--json").stdout)
        assert against["scores"]["rmse"][side] == pytest.approx(alone["rmse"])
    assert re.match(r"rmse is \d+% lower", gate("better", fitted(), blind, rows)["reasons"][0])


def test_lower_coverage_does_not_outweigh_a_far_lower_error(gate, fitted):
    against = gate("better", fitted(), fitted("--ignore", "b"), sales(1000, 1, noise=0.35))
    assert against["scores"]["coverage"]["upper"] < -0.02


def test_far_wider_intervals_are_worse(gate, farpoint, fitted, saved, tmp_path):
    wide = tmp_path / "wide.farpoint"
    farpoint("calibrate", fitted(), saved(sales(1000, 2, noise=7)), "--trust-labels", "--out", wide)
    [reason] = gate("worse", wide, fitted(), sales(1000, 1))["reasons"]
    assert reason.startswith("interval_score is")


@pytest.mark.parametrize("labels", [None, 0, 10])
def test_few_labels_are_no_evidence(gate, fitted, labels):
    rows = sales(1000, 1)
    rows = rows.drop(columns="y") if labels is None else rows.assign(y=rows.y[:labels])
    [reason] = gate("unknown", fitted("--seed", 1), fitted(), rows)["reasons"]
    assert f"{labels or 0} labelled rows" in reason


def test_labels_of_one_class_are_no_evidence(gate, train, saved):
    def graded(count, seed):
        return sales(count, seed).eval("y = y > 2")

    table, later = saved(graded(2000, 0)), graded(500, 1)
    models = [train(table, "y", "--seed", seed) for seed in (0, 1)]
    assert "commonest class" in gate("unknown", *models, later[~later.y])["reasons"][0]


def test_a_model_that_lost_its_costs_is_worse(gate, train, saved):
    def graded(count, seed):
        rows = sales(count, seed, noise=1)
        return rows.assign(y=np.where(rows.y > 2.5, "bad", "good"))

    table = saved(graded(3000, 0))
    against = gate(
        "worse", train(table, "y"), train(table, "y", "--costs", "bad=15"), graded(3000, 1)
    )
    assert against["reasons"][0].startswith("cost is")
    assert "decision is no longer given" in against["breaking_changes"][0]


def test_the_training_rows_of_either_model_are_no_evidence(gate, train, saved, fitted):
    rows = sales(1500, 5)
    theirs = train(saved(rows), "y", *SMALL)
    for pair, named in (((fitted(), theirs), theirs), ((theirs, fitted()), "this model")):
        [reason] = gate("unknown", *pair, rows[:1000])["reasons"]
        assert f"look like the training rows of {named}" in reason
    mixed = gate(
        "same", fitted("--seed", 1), fitted(), pd.concat([sales(3000, 0)[:300], sales(2000, 1)])
    )
    assert 2000 <= mixed["rows"] < 2100


@pytest.mark.parametrize("gaps", [249, 1000])
def test_refused_rows_are_the_reason_beside_the_verdict(gate, fitted, gaps):
    rows = sales(1000, 1)
    rows.loc[: gaps - 1, "price"] = np.nan
    against = gate("worse", fitted(), fitted("--allow-missing", "price"), rows)
    assert against["reasons"][0].startswith(f"it refuses {gaps} rows that the older one answers")
    assert '"price"' in against["reasons"][0]


def test_a_guard_that_went_blind_is_worse_with_or_without_faults(gate, train, saved):
    def days(count, seed, cents=0):
        rows = sales(count, seed).drop(columns="y")
        return rows.assign(price=rows.price * np.where(np.arange(count) % 10 < cents, 100, 1))

    older, seeded = (train(saved(days(3000, 0)), None, "--seed", seed) for seed in (0, 1))
    blind, rows = train(saved(days(3000, 2, cents=2)), None), days(1000, 1)
    gate("same", seeded, older, rows)
    assert '"price" \N{MULTIPLICATION SIGN} 100' in gate("worse", blind, older, rows)["reasons"][0]
    faults = saved(days(200, 3, cents=10), "cents")
    caught = gate("worse", blind, older, rows, "--ood", faults)["scores"][
        f"faults_caught in {faults}"
    ]
    assert caught["older"] == 1
    assert caught["newer"] < 0.1
    gate("unknown", seeded, older, rows[:10])


def test_a_lower_threshold_catches_fewer_faults(gate, train, saved):
    table = saved(sales(20_000, 0))
    lax, strict = (train(table, None, "--false-alarm-rate", rate) for rate in (0.0005, 0.3))
    assert gate("worse", lax, strict, sales(1000, 1))["scores"]["faults_caught"]["worse"]


def test_the_interval_is_that_of_the_groups_means(farpoint, train, saved):
    """Twenty patients give 50 copies of a row each, which are no more evidence than twenty rows."""
    table = sales(3000, 0).assign(patient=[f"p{i // 3}" for i in range(3000)])
    grouped = ("--group", "patient", "--ignore", "patient")
    strict, lax = (
        train(saved(table), None, *grouped, "--false-alarm-rate", rate) for rate in (0.01, 0.5)
    )
    patients = sales(20, 1).assign(patient=[f"q{i}" for i in range(20)])

    def compared(rows):
        result = farpoint("evaluate", lax, saved(rows), "--against", strict, "--json")
        return json.loads(result.stdout)["against"], result.stderr

    flags = [
        pd.read_csv(io.StringIO(farpoint("predict", m, saved(patients)).stdout)).is_ood
        for m in (strict, lax)
    ]
    error = 2.093 * (1.0 * flags[1] - flags[0]).sem()  # Student's t, with 19 degrees of freedom.
    in_turn = pd.concat([patients] * 50)
    rate = compared(in_turn)[0]["scores"]["flagged_rate"]
    assert rate["upper"] - rate["difference"] == pytest.approx(error, rel=1e-3)

    against, said = compared(in_turn.sort_values("patient").drop(columns="patient"))
    assert against["scores"]["flagged_rate"] == pytest.approx(rate)
    assert 'lack the column "patient"' in said
    assert "3 groups" in compared(pd.concat([patients[:3]] * 50))[0]["reasons"][0]


def test_a_series_is_judged_by_its_stretches(farpoint, train, saved):
    def width(*flags):
        strict, lax = (
            train(table, None, *flags, "--false-alarm-rate", rate) for rate in (0.01, 0.5)
        )
        result = farpoint("evaluate", lax, runs, "--against", strict, "--json")
        rate = json.loads(result.stdout)["against"]["scores"]["flagged_rate"]
        return rate["upper"] - rate["lower"]

    table, runs = saved(sales(3000, 0)), saved(sales(20, 1).loc[np.repeat(range(20), 50)])
    assert width("--split", "last") > 0.3
    assert width("--split", "random") < 0.1


def test_images_get_faults_of_their_own(farpoint, bar_model, bars, tmp_path):
    for path in sorted(bars.glob("*/*.png"))[::3]:
        (tmp_path / path.parent.name).mkdir(exist_ok=True)
        (tmp_path / path.parent.name / path.name).write_bytes(path.read_bytes())
    result = farpoint("evaluate", bar_model, tmp_path, "--against", bar_model, "--json")
    caught = json.loads(result.stdout)["against"]["scores"]["faults_caught"]
    assert caught["older"] == caught["newer"] > 0.5
