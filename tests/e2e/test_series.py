"""Tables in time order, in groups or merely sorted: what is found, and what later rows get."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import farpoint as package

QUICK = ("--target", "y", "--steps", 200, "--inducing", 16)


@pytest.fixture
def fit(farpoint, tmp_path):
    """fit(rows, *flags) trains. It has the messages in `said`, and answers rows with `predict`."""

    class Fit:
        model = tmp_path / "model"

        def saved(self, rows):
            rows.to_csv(tmp_path / "rows.csv", index=False)
            return tmp_path / "rows.csv"

        def __call__(self, rows, *flags, quick=QUICK):
            quick = quick if "y" in rows else ()
            self.said = farpoint(
                "train", self.saved(rows), *quick, *flags, "--out", self.model
            ).stderr
            return self

        def predict(self, rows):
            text = farpoint("predict", self.model, self.saved(rows)).stdout
            answers = pd.read_csv(io.StringIO(text))
            if "y" in rows:
                answers["miss"] = rows.y.to_numpy() - answers["mean"]
                answers["covered"] = (answers.lower <= rows.y.to_numpy()) & (
                    rows.y.to_numpy() <= answers.upper
                )
            return answers.assign(width=answers.get("upper", 0) - answers.get("lower", 0))

    return Fit()


def normal(count, names="ab", seed=0):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.normal(size=(count, len(names))), columns=list(names))
    return rows.assign(y=rows[names[0]] + rng.normal(0, 0.3, count))


def wandering(count, memory, seed):
    """A stationary AR(1) process with a variance of 1."""
    values = np.random.default_rng(seed).normal(size=count)
    for i in range(1, count):
        values[i] = memory * values[i - 1] + np.sqrt(1 - memory**2) * values[i]
    return values


def hours(count):
    return pd.date_range("2023-03-01", periods=count, freq="60min")


def rmse(answers):
    return np.sqrt((answers.miss**2).mean())


ORDERED = {
    "a timestamp": lambda rows: rows.assign(t=hours(len(rows))),
    "newest first": lambda rows: rows.assign(t=hours(len(rows))[::-1]),
    "machine by machine": lambda rows: rows.assign(t=np.tile(hours(len(rows) // 4), 4)),
    "slow sensors": lambda rows: rows.assign(b=wandering(len(rows), 0.95, 1)),
    "a wandering target": lambda rows: rows.assign(y=rows.y + 3 * wandering(len(rows), 0.95, 1)),
}
UNORDERED = {
    "as drawn": lambda rows: rows,
    "by the target": lambda rows: rows.sort_values("y"),
    "by an input": lambda rows: rows.sort_values("a"),
    "by an exact input": lambda rows: rows.assign(y=np.sin(rows.a)).sort_values("a"),
    "by two keys": lambda rows: rows.assign(k=rows.index % 7).sort_values(["k", "a"]),
    "by class": lambda rows: rows.assign(y=np.where(rows.y > 0, "p", "q")).sort_values("y"),
    "shuffled times": lambda rows: rows.assign(t=hours(len(rows))).sample(frac=1, random_state=0),
}


@pytest.mark.parametrize("case", [*ORDERED, *UNORDERED])
def test_a_series_is_told_from_a_sorted_table(fit, case):
    said = fit((ORDERED | UNORDERED)[case](normal(600))).said
    assert ("in time order" in said) == (case in ORDERED)
    assert "groups" not in said


def test_the_finding_can_be_overruled(fit, farpoint):
    rows = normal(600).assign(t=hours(600))
    for flags, count in [((), 600), (("--split", "random"), 510), (("--plain",), 510)]:
        assert ("in time order" in fit(rows, *flags).said) == (not flags)
        assert json.loads(farpoint("inspect", fit.model, "--json").stdout)["training_rows"] == count
    fit(rows.sample(frac=1, random_state=0), "--time", "t")
    assert json.loads(farpoint("inspect", fit.model, "--json").stdout)["training_rows"] == 600


def test_the_order_of_the_file_does_not_matter(fit):
    rows = normal(700).assign(t=hours(700))
    forwards = fit(rows[:600]).predict(rows[600:])
    pd.testing.assert_frame_equal(fit(rows[:600][::-1]).predict(rows[600:]), forwards)


def test_a_trend_is_followed_and_intervals_widen_with_time(fit):
    rows = normal(1090).assign(day=pd.date_range("2021-01-01", periods=1090))
    rows["y"] += 0.03 * rows.index
    answers = fit(rows[:1000]).predict(rows[1000:])
    assert rmse(answers) < 0.6  # A level that stood still would be 1.6 off.
    assert answers.covered.mean() > 0.88
    same = pd.concat(
        [rows[:1].assign(day=day) for day in ("2023-10-01", "2024-09-29", "2026-09-27")]
    )
    assert (np.diff(fit.predict(same).width) > 0).all()


def test_a_trend_that_outlasts_its_forecast_is_covered(fit):
    rows = normal(1500).assign(t=hours(1500))
    rows["y"] += 0.005 * rows.index
    assert fit(rows[:600]).predict(rows[1200:]).covered.mean() > 0.9


def test_a_level_that_was_still_of_late_may_wander_again(fit):
    """The forward errors come from the last fifth, and know nothing of the walk before it."""
    rows = normal(1500).assign(t=hours(1500))
    steps = np.random.default_rng(1).normal(0, 0.05, 1500) * (rows.index < 1100)
    far = normal(50).assign(t=hours(2250)[-1])
    walked = fit(rows.assign(y=rows.y + steps.cumsum())).predict(far).width.mean()
    # By then such a walk has a deviation of 0.05 √750 = 1.4, where the noise has 0.3.
    assert 2.5 < walked < 10
    jumped = fit(rows.assign(y=rows.y + 2 * (rows.index > 300))).predict(far).width.mean()
    # Taken for a walk, the jump would give that deviation too, or a width of 5.6.
    assert jumped < 4


def test_a_level_that_wanders_is_covered(fit):
    covered = []
    for seed in range(4):
        rows = normal(1500, seed=seed).assign(t=hours(1500))
        rows["y"] += wandering(1500, 0.98, seed)
        covered.append(fit(rows[:1200]).predict(rows[1200:]).covered.mean())
    assert np.mean(covered) > 0.85


def test_a_new_month_and_year_are_expected(fit):
    when = pd.date_range("2023-08-01", periods=1100, freq="240min")
    rows = normal(1100).assign(year=when.year, month=when.month_name(), day=when.day)
    answers = fit(rows[rows.year == 2023]).predict(rows[rows.year == 2024])
    assert '"year", "month" and "day"' in fit.said
    assert rmse(answers) < 0.4
    assert answers.is_ood.mean() < 0.05


def patients(first, jitter):
    people = normal(100, "abcu", first).assign(patient_id=first + np.arange(100))
    rows = people.loc[people.index.repeat(10)].reset_index(drop=True)
    visit = normal(1000, "xpqr", first + 1)
    rows[["a", "b", "c"]] += jitter * visit[["p", "q", "r"]].to_numpy()
    rows = rows.assign(x=visit.x, y=rows.a + 2 * rows.u + visit.y)
    return rows.drop(columns="u").sample(frac=1, random_state=0)


@pytest.mark.parametrize(("jitter", "sign"), [(0.01, 'by "patient_id"'), (0, "that share")])
def test_new_patients_are_covered(fit, jitter, sign):
    rows = patients(0, jitter)
    flags = ["--ignore", "patient_id"] if jitter else []
    fit(
        rows if jitter else rows.drop(columns="patient_id"),
        *flags,
        quick=["--target", "y", "--inducing", 16],
    )
    assert f"100 groups {sign}" in fit.said
    assert fit.predict(patients(500, jitter)).covered.mean() > 0.88


def test_an_identifier_that_tells_nothing_makes_no_groups(fit):
    assert (
        "groups"
        not in fit(normal(600).assign(shop_id=np.arange(600) % 50), "--ignore", "shop_id").said
    )


def test_intervals_widen_beyond_the_range(fit):
    rows = normal(1000).assign(a=np.random.default_rng(1).uniform(size=1000))
    fit(rows.assign(y=5 * rows.a + rows.y / 5))
    answers = fit.predict(pd.DataFrame({"a": [0.5, 2, 4, 15], "b": 0, "y": [2.5, 7, 8, 8]}))
    assert (np.diff(answers.width) > 0).all()
    assert answers.covered.all()


def test_later_times_of_a_shuffled_table_get_wider_intervals(fit):
    rows = normal(3000).assign(t=hours(3000))
    rows["y"] += 2 * np.sin(rows.index / 130)
    fit(rows[:2500].sample(frac=1, random_state=0))
    assert fit.predict(rows[:2500]).width.mean() < 0.6 * fit.predict(rows[2500:]).width.mean()


def test_learning_keeps_up_with_a_new_level_and_more_noise():
    rows = normal(2200).assign(t=hours(2200))
    rows.loc[1000:, "y"] += 3 + np.random.default_rng(1).normal(0, 0.8, 1200)
    model = package.train(rows[:1000], "y", steps=200, inducing=16)
    assert model.evaluate(rows[1000:1300])["coverage"] < 0.2
    for first in (1000, 1300, 1600):
        model = model.learn(rows[first : first + 300])
    scores = model.evaluate(rows[1900:])
    assert scores["coverage"] > 0.92
    assert scores["rmse"] < 1.1
    assert model.calibrate(rows[1900:]).summary.calibration_rows == 300


def test_a_slow_sensor_gets_room_and_a_fast_one_none(fit):
    rows = (
        normal(900)
        .drop(columns="y")
        .assign(warm=np.linspace(20, 29, 900) + wandering(900, 0.9, 1) / 5)
    )
    fit(rows[:600].assign(t=hours(600)))
    later = rows[600:].assign(t=hours(900)[600:])
    assert fit.predict(later).is_ood.mean() < 0.05
    assert fit.predict(later.assign(a=8)).is_ood.all()


def test_a_year_of_seasons_leaves_no_room_for_another_unit(fit):
    season = 12 - 10 * np.cos(2 * np.pi * np.arange(9000) / 8760)
    rows = normal(9000).drop(columns="y")
    rows = rows.assign(t=hours(9000), celsius=season + 3 * normal(9000, seed=1).a)
    fit(rows[:8760])
    later = rows[8760:]
    assert fit.predict(later).is_ood.mean() < 0.05
    assert fit.predict(later.assign(celsius=50)).is_ood.all()


def test_blocks_are_no_series_but_a_held_reading_is(fit):
    rows = normal(1200, "abcd").drop(columns="y")
    centres = normal(24, "abcd", 1).drop(columns="y").to_numpy()
    assert "time order" not in fit(rows / 50 + centres.repeat(50, axis=0)).said
    held = {name: wandering(400, 0.95, seed).repeat(3) for seed, name in enumerate("abc")}
    assert "time order" in fit(rows.assign(**held)).said


def test_compare_keeps_groups_apart(fit, farpoint):
    def error(*flags):
        words = ("compare", fit.saved(patients(0, 0)), *QUICK, "--ignore", "patient_id", "--json")
        text = farpoint(*words, "--family", "svgp", "--folds", 2, *flags).stdout
        return np.mean(json.loads(text)["svgp"]["rmse"])

    assert error() > 1.5 * error("--split", "random")
