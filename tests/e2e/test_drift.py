"""farpoint drift, against distances that NumPy and pandas work out."""

import json

import numpy as np
import pandas as pd
import pytest
from harness import ROOT, csv_rows
from shoppers import fit, kolmogorov, shoppers, total_variation

TRAINING = shoppers(4000, 0)
DAY = shoppers(1000, 1)


@pytest.fixture(scope="module")
def model(farpoint, tmp_path_factory):
    return fit(farpoint, tmp_path_factory.mktemp("model"), TRAINING, "--target", "worth")


@pytest.fixture
def drift(farpoint, model):
    """drift(rows, *flags) is the JSON verdict on a DataFrame."""

    def drift(rows, *flags, model=model):
        table = rows.to_csv(index=False)
        return json.loads(farpoint("drift", model, "-", "--json", *flags, input=table).stdout)

    return drift


def changed(verdict):
    return {column["name"]: column["change"] for column in verdict["columns"] if column["drift"]}


def test_the_figures_are_those_worked_out_apart(farpoint, model, drift):
    rows = shoppers(1000, 2, plans=(0.8, 0.2, 0))
    rows = rows.assign(fee=rows.fee + 7, since=rows.since.mask(rows.index % 2 == 0))
    verdict = drift(rows)
    columns = {column["name"]: column for column in verdict["columns"]}
    assert (verdict["rows"], verdict["drift"]) == (1000, True)
    assert list(changed(verdict)) == ["since", "plan", "fee"]
    assert columns["plan"]["distance"] == pytest.approx(total_variation(TRAINING.plan, rows.plan))
    for name in ("months", "fee", "paid", "since"):
        exact = kolmogorov(TRAINING[name], rows[name])
        assert columns[name]["distance"] == pytest.approx(exact, abs=0.01)
        assert columns[name]["missing_rate"] == pytest.approx(rows[name].isna().mean())
    assert columns["fee"]["p_value"] < 1e-20 < 1e-3 < columns["months"]["p_value"]
    medians = map(float, columns["fee"]["change"].removeprefix("median ").split(" → "))
    assert list(medians) == pytest.approx([TRAINING.fee.median(), rows.fee.median()], abs=0.2)

    answers = csv_rows(farpoint("predict", model, "-", input=rows.to_csv(index=False)).stdout)
    assert verdict["flagged_rate"] == np.mean([row["is_ood"] == "true" for row in answers])
    before = csv_rows(farpoint("predict", model, model.with_name("held_out.csv")).stdout)
    exact = kolmogorov(*([row["mean"] for row in table] for table in (before, answers)))
    assert verdict["predictions"][0]["distance"] == pytest.approx(exact, abs=0.011)


def test_a_narrower_mix_is_drift_though_no_row_is_unfamiliar(drift):
    verdict = drift(DAY.query("plan == 'monthly'"))
    assert changed(verdict) == {"plan": "now always monthly"}
    assert verdict["flagged_rate"] < 0.03


def test_a_broken_relation_is_drift_though_no_column_changed(drift):
    verdict = drift(DAY.assign(paid=DAY.paid.to_numpy()[::-1]))
    assert verdict["drift"]
    assert changed(verdict) == {}


def test_what_training_never_had_is_named(drift):
    vouchers = DAY.assign(plan=DAY.plan.mask(DAY.index % 20 == 0, "Voucher"))
    assert changed(drift(vouchers)) == {"plan": "new category Voucher in 5%"}
    assert changed(drift(DAY.assign(fee=np.nan))) == {"fee": "now always missing"}


def test_plain_rows_and_the_training_rows_are_not_drift(drift):
    days = shoppers(20_000, 3).assign(day=np.arange(20_000) // 100)
    assert sum(verdict["drift"] for verdict in drift(days, "--by", "day")) <= 2
    assert not drift(days)["drift"]
    assert not drift(TRAINING)["drift"]


def test_the_least_distance_can_be_set(drift):
    slightly = shoppers(20_000, 4, plans=(0.57, 0.26, 0.17))
    assert not drift(slightly)["drift"]
    assert list(changed(drift(slightly, "--min-distance", 0.05))) == ["plan"]
    assert not drift(shoppers(1000, 4, plans=(0.8, 0.1, 0.1)), "--min-distance", 0.5)["drift"]


def test_each_group_gets_a_verdict(drift):
    rows = shoppers(1200, 5).assign(site=[10, 9, None] * 400)
    rows.loc[rows.site == 10, "months"] = 1
    verdicts = drift(rows.astype({"site": "Int64"}), "--by", "site")
    assert [(v["group"], v["rows"], v["drift"]) for v in verdicts] == [
        ("9", 400, False),
        ("10", 400, True),
        ("(missing)", 400, False),
    ]
    assert "plan" not in [column["name"] for column in drift(DAY, "--by", "Plan")[0]["columns"]]


@pytest.mark.parametrize(
    ("period", "rule", "spelling"),
    [
        ("hour", "h", "%Y-%m-%dT%H:%M"),
        ("day", "D", "%Y-%m-%d"),
        ("week", "W", "%Y-%m-%d"),
        ("month", "M", "%Y-%m"),
    ],
)
def test_times_are_grouped_by_the_calendar(drift, period, rule, spelling):
    times = pd.Series(pd.date_range("2023-12-25 22:10", periods=len(DAY), freq="25min"))
    counts = (
        times.dt.to_period(rule).dt.start_time.dt.strftime(spelling).value_counts().sort_index()
    )
    verdicts = drift(DAY.assign(at=times)[::-1], "--by", f"at:{period}")
    assert [(verdict["group"], verdict["rows"]) for verdict in verdicts] == list(counts.items())


def test_groups_may_come_from_a_column_named_all(drift):
    verdicts = drift(DAY.assign(all=["a"] * 600 + ["b"] * 400), "--by", "all")
    assert [(verdict["group"], verdict["rows"]) for verdict in verdicts] == [("a", 600), ("b", 400)]


def test_a_guard_takes_new_dates_and_identifiers_as_ordinary(farpoint, drift, tmp_path):
    def log(rows, seed, start):
        times = pd.date_range(start, periods=rows, freq="h")
        ids = [f"{seed}-{i:05}-X" for i in range(rows)]
        return shoppers(rows, seed).assign(at=times, id=ids)

    log(2000, 0, "2024-01-01").to_csv(tmp_path / "log.csv", index=False)
    farpoint("train", tmp_path / "log.csv", "--out", tmp_path / "guard")
    later = log(700, 1, "2025-03-01")
    verdict = drift(later, model=tmp_path / "guard")
    assert not verdict["drift"]
    assert verdict["predictions"] == []
    assert "id" not in [column["name"] for column in verdict["columns"]]
    assert "fee" in changed(drift(later.assign(fee=later.fee + 10), model=tmp_path / "guard"))


def test_the_text_and_the_exit_status(farpoint, model, tmp_path):
    DAY.to_csv(plain := tmp_path / "plain.csv", index=False)
    DAY.assign(plan="yearly").to_csv(odd := tmp_path / "odd.csv", index=False)
    assert farpoint("drift", model, plain, "--fail-on-drift").stdout.startswith("No drift in 1000 ")
    assert farpoint("drift", model, odd).stdout.startswith("Drift in 1000 rows: 1 of 5 columns")
    lines = farpoint("drift", model, plain, odd, "--fail-on-drift", status=3).stdout.splitlines()
    assert lines[0].startswith("Drift in 2000 rows")
    assert lines[3].split()[:2] == ["plan", "yes"]


def test_a_model_without_a_profile_is_judged_by_its_p_values(farpoint):
    old = ROOT / "tests/released/1/ddgp.farpoint"
    far = "a,b,colour\n" + "9,-9,red\n" * 200
    result = farpoint("drift", old, "-", "--json", "--fail-on-drift", input=far, status=3)
    assert json.loads(result.stdout)["columns"] == []
    assert "no profile" in result.stderr


def test_unreadable_rows_count_as_flagged(drift):
    verdict = drift(DAY.assign(fee=DAY.fee.mask(DAY.index % 5 == 0, "12 kg")))
    assert (verdict["drift"], verdict["bad_rows"]) == (True, 200)
    assert 0.2 <= verdict["flagged_rate"] < 0.23


@pytest.mark.parametrize(
    ("rows", "flags", "cause"),
    [
        (DAY[:0], (), "has no rows"),
        (DAY.assign(fee="free"), (), "no row could be read"),
        (DAY.drop(columns="fee"), (), 'no column "fee"'),
        (DAY, ("--by", "site"), 'no column "site"'),
        (DAY, ("--by", "plan:day"), '"plan"'),
        (shoppers(10_001, 0).reset_index(), ("--by", "index"), "more than 10000 groups"),
    ],
)
def test_mistakes_are_named(farpoint, model, rows, flags, cause):
    result = farpoint("drift", model, "-", *flags, input=rows.to_csv(index=False), status=1)
    assert cause in result.stderr
    assert result.stdout == ""


def test_calibrate_warns_of_the_same_rows(farpoint, model, drift, tmp_path):
    for rows, strange in ((DAY, False), (DAY.assign(paid=DAY.paid * 1.2), True)):
        table = rows.to_csv(index=False)
        said = farpoint("calibrate", model, "-", "--out", tmp_path / "new", input=table).stderr
        assert ("these rows differ" in said) == drift(rows)["p_values"]["drift"] == strange
