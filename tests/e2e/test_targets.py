"""Counts, amounts, shares and rare classes, with weights and exposures, and small tables."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score


def normal(count, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(count, 2)), columns=["a", "b"]), rng


def policies(count, seed):
    rows, rng = normal(count, seed)
    rows["years"] = rng.uniform(0.05, 1, count)
    return rows.assign(y=rng.poisson(np.exp(0.6 * rows.a - 1) * rows.years))


def loans(count, seed, level=-3):
    rows, rng = normal(count, seed)
    return rows.assign(y=np.where(rng.logistic(rows.a + level) > 0, "bad", "good"))


def undersampled(rows):
    """Keeps every fifth good row, which then stands for five."""
    rows = rows.assign(w=np.where(rows.y == "bad", 1, 5))
    return rows[(rows.y == "bad") | (rows.index % 5 == 0)]


@pytest.fixture(scope="module")
def ask(farpoint, saved):
    def ask(model, rows, *flags):
        text = farpoint("predict", model, saved(rows), *flags, status=None).stdout
        return pd.read_csv(io.StringIO(text))

    return ask


@pytest.fixture(scope="module")
def claims(train, saved):
    return train(saved(policies(6000, 0)), "y", "--exposure", "years", name="claims")


def inspect(farpoint, model):
    return json.loads(farpoint("inspect", model, "--json").stdout)


def test_counts_are_in_proportion_to_the_exposure(farpoint, claims, ask):
    summary = inspect(farpoint, claims)
    assert summary["exposure"] == "years"
    assert any("counts" in choice for choice in summary["choices"])
    rows = policies(3000, 1)
    answers = ask(claims, rows, "--above", 0, "--why", 2)
    truth = np.exp(0.6 * rows.a - 1) * rows.years
    assert np.median(np.abs(answers["mean"] / truth - 1)) < 0.12
    assert np.abs(answers.prob_above_0 - (1 - np.exp(-truth))).mean() < 0.03
    assert (answers.upper % 1 == 0).all()
    assert rows.y.between(answers.lower, answers.upper).mean() > 0.95
    assert (answers.why_feature_1 == "a").mean() > 0.8
    halved = ask(claims, rows.assign(years=rows.years / 2))
    np.testing.assert_allclose(halved["mean"], answers["mean"] / 2, rtol=1e-5)


def test_a_row_needs_its_exposure_here_and_on_a_server(claims, ask, serve):
    rows = pd.DataFrame({"a": 0, "b": 0, "years": [0.5, 0, -1, None]})
    answers = ask(claims, rows, "--allow-missing")
    assert list(answers["mean"][1:2]) == [0] == list(answers.upper[1:2])
    assert list(answers.error.fillna("").str.contains("is the exposure")) == [0, 0, 1, 1]
    body = {"rows": rows[:3].to_dict("records")}
    served = serve(claims, http=True).http("/v1/models/claims:predict", body)[1]["predictions"]
    assert np.ravel(served[0]["mean"])[0] == pytest.approx(answers["mean"][0])
    assert "is the exposure" in served[2]["error"]


@pytest.mark.parametrize(
    ("flag", "value"), [("--weight", -2), ("--weight", ""), ("--exposure", "")]
)
def test_a_bad_weight_or_exposure_is_refused_with_its_line(farpoint, saved, tmp_path, flag, value):
    rows = policies(50, 0).astype({"years": object})
    rows.loc[7, "years"] = value
    command = ["train", saved(rows), "--target", "y", flag, "years", "--out", tmp_path / "m"]
    assert 'line 9: column "years" needs a number from 0' in farpoint(*command, status=1).stderr


def test_rows_without_exposure_are_skipped_and_new_ones_learnt(farpoint, saved, tmp_path, ask):
    rows, model = policies(150, 0), tmp_path / "m.farpoint"
    rows.loc[:9, "years"] = 0
    flags = ["--target", "y", "--exposure", "years", "--inducing", 8, "--out", model]
    assert "skipped 10 rows with a weight or" in farpoint("train", saved(rows), *flags).stderr
    assert inspect(farpoint, model)["calibration_rows"] == 140
    farpoint("learn", model, saved(policies(100, 1)), "--out", model)
    assert inspect(farpoint, model)["training_rows"] == 240
    farpoint("learn", model, saved(policies(4000, 2)), "--out", model)  # It is no small table now.
    assert 3000 < inspect(farpoint, model)["training_rows"] < 3600
    fresh = policies(4000, 3)
    assert ask(model, fresh)["mean"].sum() / fresh.y.sum() == pytest.approx(1, abs=0.12)


def test_amounts_that_are_mostly_zero_have_positive_means_that_add_up(farpoint, train, saved, ask):
    rows, rng = normal(6000, 0)
    rows["y"] = (rng.logistic(rows.a - 2) > 0) * rng.lognormal(7, 1, len(rows))
    model = train(saved(rows), "y")
    assert any("amounts" in choice for choice in inspect(farpoint, model)["choices"])
    answers = ask(model, rows)
    assert answers["mean"].min() > 0
    assert answers["mean"].sum() / rows.y.sum() == pytest.approx(1, abs=0.06)
    assert (rows.y > answers.upper).mean() == pytest.approx(0.025, abs=0.012)


def test_zeros_that_the_inputs_settle_keep_the_gaussian(farpoint, train, saved):
    rows, rng = normal(1000, 0)
    rows["y"] = np.maximum(rows.a + rng.normal(0, 0.05, len(rows)), 0)
    choices = inspect(farpoint, train(saved(rows), "y"))["choices"]
    assert not any("log link" in choice for choice in choices)


@pytest.mark.parametrize("whole", [1, 100])
def test_a_share_stays_within_its_whole(farpoint, train, saved, ask, whole):
    rows, rng = normal(2000, 0)
    rows["y"] = whole / (1 + np.exp(-rng.normal(2 + 1.5 * rows.a, 0.5)))
    model = train(saved(rows), "y", "--steps", 300)
    assert any("logit" in choice for choice in inspect(farpoint, model)["choices"])
    answers = ask(model, rows.assign(a=2 * rows.a))
    assert answers.lower.min() >= 0
    assert 0.99 * whole < answers.upper.max() <= whole


@pytest.mark.parametrize("count", [4000, 20_000])
def test_weights_restore_the_share_of_a_class(farpoint, saved, ask, tmp_path, count):
    rows, model = loans(count, 0), tmp_path / "m.farpoint"
    flags = ["--target", "y", "--weight", "w", "--inducing", 8, "--out", model]
    farpoint("train", saved(undersampled(rows)), *flags)
    assert [feature["name"] for feature in inspect(farpoint, model)["features"]] == ["a", "b"]
    share = (rows.y == "bad").mean()
    assert ask(model, rows).prob_bad.mean() / share == pytest.approx(1, abs=0.1)


def test_scores_count_a_row_as_often_as_its_weight(farpoint, train, saved, ask):
    model = train(saved(undersampled(loans(6000, 0))), "y", "--weight", "w", "--costs", "bad=9")
    rows = undersampled(loans(3000, 1))
    weighted, repeated = (
        json.loads(farpoint("evaluate", model, saved(table), "--json").stdout)
        for table in (rows, rows.loc[rows.index.repeat(rows.w)].drop(columns="w"))
    )
    for name in ("log_likelihood", "accuracy", "calibration_error", "precision", "recall", "cost"):
        assert weighted[name] == pytest.approx(repeated[name]), name
    risks = (rows.y == "bad", ask(model, rows).prob_bad)
    for name, score in (("auc", roc_auc_score), ("average_precision", average_precision_score)):
        assert weighted[name] == pytest.approx(score(*risks, sample_weight=rows.w), abs=1e-4)
    spoilt = saved(rows.assign(w=[-1, *rows.w[1:]]))
    assert 'line 2: column "w" needs a number' in farpoint("evaluate", model, spoilt).stderr


def test_a_rare_class_has_one_level_which_calibrate_moves(farpoint, train, saved, ask, tmp_path):
    rows = loans(6000, 0)
    models = [train(saved(rows), "y", "--seed", seed) for seed in range(3)]
    for model in models:
        assert ask(model, rows).prob_bad.mean() == pytest.approx((rows.y == "bad").mean(), rel=0.05)
    moved = tmp_path / "moved.farpoint"
    same = farpoint("calibrate", models[0], saved(loans(500, 1)), "--out", moved)
    assert "base rates" not in same.stderr
    worse = loans(3000, 2, level=-1.8)
    assert "base rates" in farpoint("calibrate", models[0], saved(worse), "--out", moved).stderr
    assert ask(moved, worse).prob_bad.mean() == pytest.approx((worse.y == "bad").mean(), rel=0.05)


def test_a_wide_guard_is_no_larger_than_its_rows_and_flags(farpoint, train, saved, ask):
    rng = np.random.default_rng(0)
    loadings = rng.normal(size=(5, 1500))
    values = rng.normal(size=(260, 5)) @ loadings + rng.normal(0, 0.3, (260, 1500))
    rows = pd.DataFrame(values.round(3)).add_prefix("x")
    model = train(saved(rows[:200]), None, "--false-alarm-rate", 0.05)
    assert model.stat().st_size < 3 * 8 * 200 * 1500
    assert ask(model, rows[200:]).is_ood.mean() < 0.25
    broken = rows[200:].copy()
    broken.iloc[:, :100] = broken.iloc[::-1, :100].to_numpy()  # Each value is still possible.
    assert ask(model, broken).is_ood.mean() > 0.8
