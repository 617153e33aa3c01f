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
    assert list(changed(verdict)) in (["fee", "plan", "since"], ["fee", "since", "plan"])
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


def test_columns_are_ranked_by_what_they_do_to_the_predictions(drift):
    # `worth` is the fee plus the months, whatever the plan.
    verdict = drift(DAY.assign(plan="yearly", fee=DAY.fee + 7))
    fee, plan, steady = verdict["columns"][:3]
    assert (fee["name"], plan["name"], steady["effect"]) == ("fee", "plan", None)
    assert fee["distance"] < plan["distance"]
    assert fee["effect"] == pytest.approx(7, rel=0.35)
    assert plan["effect"] < 0.5


def test_an_ignored_column_has_no_say_even_through_the_flag(drift):
    broken = DAY.assign(paid=-DAY.paid, plan=np.nan)
    verdict = drift(broken, "--ignore", "Paid,plan")
    assert not verdict["drift"]
    assert {column["name"] for column in verdict["columns"]} == {"months", "fee", "since"}
    assert verdict["p_values"] is None
    assert list(changed(drift(broken, "--ignore", "plan"))) == ["paid"]


def test_a_new_spelling_is_drift_and_only_a_guard_flags_it(farpoint, drift, tmp_path):
    shouted = DAY.assign(plan=DAY.plan.replace("yearly", "YEARLY"))
    guard = fit(farpoint, tmp_path, TRAINING)
    share = (DAY.plan == "yearly").mean()
    for verdict, flagged in ((drift(shouted), 0), (drift(shouted, model=guard), share)):
        assert changed(verdict) == {"plan": f"new category YEARLY in {share:.0%}"}
        assert verdict["flagged_rate"] == pytest.approx(flagged, abs=0.03)

    mixed = TRAINING.assign(plan=TRAINING.plan.mask(TRAINING.index < 9, TRAINING.plan.str.title()))
    assert not drift(shouted, model=fit(farpoint, tmp_path, mixed))["drift"]


def test_a_spelling_that_was_learnt_is_no_longer_drift(farpoint, model, drift, tmp_path):
    shouted = DAY.assign(plan=DAY.plan.str.upper())
    table = shouted[:200].to_csv(index=False)
    farpoint("learn", model, "-", "--out", tmp_path / "learnt", input=table)
    assert changed(drift(shouted[200:], model=tmp_path / "learnt")) == {}


def test_a_risk_drifts_though_no_label_changes(farpoint, drift, tmp_path):
    random = np.random.default_rng(0)
    x = random.normal(size=4000)
    label = np.where(random.random(4000) < 1 / (1 + np.exp(3.4 - 0.7 * x)), "bad", "good")
    table = pd.DataFrame({"x": x, "y": label}).to_csv(index=False)
    quick = ("--steps", 200, "--inducing", 16)
    farpoint("train", "-", "--target", "y", *quick, "--out", tmp_path / "risk", input=table)
    for values, risen in ((random.normal(size=1000), False), (random.uniform(1, 2, 1000), True)):
        found = drift(pd.DataFrame({"x": values}), model=tmp_path / "risk")["predictions"]
        assert {one["name"]: one["drift"] for one in found} == {"y": False, "prob_bad": risen}


@pytest.mark.parametrize("flags", [(), ("--by", "site"), ("--ignore", "months")])
def test_merged_summaries_give_the_verdict_of_the_whole(farpoint, model, drift, tmp_path, flags):
    rows = DAY.assign(site=[10, 9, None, 9] * 250, since=1999, fee=DAY.fee + 5)
    rows = rows.assign(plan=rows.plan.mask(rows.index > 900, "Voucher"))
    rows = rows.assign(paid=rows.paid.mask(rows.index < 5, "unreadable"))
    lines = [
        farpoint("drift", model, "-", "--summarise", *flags, input=part.to_csv(index=False)).stdout
        for part in (rows[950:], rows[:5], rows[:0], rows[5:950])
    ]
    (first := tmp_path / "first.jsonl").write_text(lines[0] + lines[1])
    merge = ("drift", model, first, "-", "--merge", *flags)
    rest = farpoint("drift", model, "-", "--merge", "--summarise", *flags, input=lines[3]).stdout
    assert json.loads(farpoint(*merge, "--json", input=lines[2] + rest).stdout) == drift(
        rows, *flags
    )
    farpoint(*merge, "--fail-on-drift", input=rest, status=3)


def test_a_summary_that_does_not_belong_is_refused(farpoint, model):
    line = farpoint("drift", model, "-", "--summarise", input=DAY.to_csv(index=False)).stdout
    summary = json.loads(line)
    short = summary | {"features": [{"counts": [1]}] * 5}
    for text, flags, cause in (
        (line, ("--by", "plan"), "the same model"),
        (json.dumps(summary | {"madeBy": "another"}), (), "the same model"),
        (json.dumps(short), (), "damaged"),
        (json.dumps(summary | {"rows": -1}), (), "damaged"),
        (line + "a,b\n", (), "line 2: this is no summary"),
        ("", (), "no rows"),
    ):
        assert (
            cause in farpoint("drift", model, "-", "--merge", *flags, input=text, status=1).stderr
        )


def test_a_model_of_the_last_release_keeps_its_limits(farpoint):
    folder = ROOT / "tests/released/2"
    rows = pd.read_csv(folder / "train.csv")
    table = rows.assign(shop=rows.shop.str.upper()).to_csv(index=False)
    verdict = json.loads(
        farpoint("drift", folder / "guard.farpoint", "-", "--json", input=table).stdout
    )
    assert verdict["enough_history"]
    assert changed(verdict) == {}
    assert verdict["flagged_rate"] < 0.05
    for column in verdict["columns"]:
        assert column["severity"] == pytest.approx(column["distance"] / column["limit"])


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
        (DAY, ("--ignore", "site"), '"site", which is not one of'),
        (DAY, ("--ignore", "plan,months,fee,paid,since"), "leaves no column"),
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
