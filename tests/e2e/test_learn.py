"""From a flagged row to a better model: reasons, choosing, learning, and the release gate."""

import functools
import json
import math
import random
import statistics

import pytest
from harness import ROOT, csv_rows, write_rows

SHIFTS = {"oak": 0, "pine": 2, "teak": -3}


def planks(count, seed, centre=0, woods=("oak", "pine")):
    """price = 3 a + sin(2 b) + the wood's shift. The input c does not matter."""
    dice, rows = random.Random(seed), []
    for _ in range(count):
        a, b, c = (round(dice.gauss(mean, 1), 4) for mean in (0, centre, 0))
        wood = dice.choice(woods)
        price = 3 * a + math.sin(2 * b) + SHIFTS[wood] + dice.gauss(0, 0.2)
        rows.append({"a": a, "b": b, "c": c, "wood": wood, "price": round(price, 4)})
    return rows


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return lambda rows: write_rows(tmp_path_factory.mktemp("planks") / "planks.csv", rows)


@pytest.fixture(scope="module")
def priced(train, table):
    """priced(*flags) is a model of planks(1500, 0)."""
    data = table(planks(1500, 0))
    return functools.partial(train, data, "price", "--steps", 600, "--inducing", 32)


@pytest.fixture(scope="module")
def scores(farpoint, table):
    def scores(model, rows, *flags, **options):
        return json.loads(
            farpoint("evaluate", model, table(rows), "--json", *flags, **options).stdout
        )

    return scores


def test_reasons_add_up_and_are_the_true_effects(farpoint, priced, table):
    rows = planks(200, 1)
    answers = csv_rows(farpoint("predict", priced(), table(rows), "--why", 4).stdout)
    effects = [
        {row[f"why_feature_{k}"]: float(row[f"why_effect_{k}"]) for k in range(1, 5)}
        for row in answers
    ]
    for answer, effect in zip(answers, effects, strict=True):
        total = float(answer["why_base"]) + sum(effect.values())
        assert total == pytest.approx(float(answer["mean"]), abs=1e-3)
    truths = {
        "a": lambda row: 3 * row["a"],
        "b": lambda row: math.sin(2 * row["b"]),
        "c": lambda row: 0,
        "wood": lambda row: SHIFTS[row["wood"]],
    }
    for name, truth in truths.items():
        errors = [effect[name] - truth(row) for row, effect in zip(rows, effects, strict=True)]
        assert statistics.stdev(errors) < 0.15, name
    assert csv_rows(farpoint("predict", priced(), table(rows[7:8]), "--why", 4).stdout) == [
        answers[7]
    ]


def test_the_most_similar_row_to_a_training_row_is_itself(farpoint, priced, table):
    rows = planks(1500, 0)[:100]
    answers = csv_rows(farpoint("predict", priced(), table(rows), "--similar", 2).stdout)
    assert sum(int(row["similar_row_1"]) == i + 1 for i, row in enumerate(answers)) > 70
    for answer in answers:
        price = planks(1500, 0)[int(answer["similar_row_2"]) - 1]["price"]
        assert float(answer["similar_target_2"]) == pytest.approx(price)


def test_a_server_shows_training_rows_only_if_allowed(farpoint, priced, table, serve):
    data = table(planks(5, 1))
    asked = ("model", data, "--similar", 2, "--why", 2)
    refusal = farpoint("predict", "--server", serve(priced()).address, *asked, status=1)
    assert "--allow-similar" in refusal.stderr
    served = farpoint("predict", "--server", serve(priced(), "--allow-similar").address, *asked)
    assert served.stdout == farpoint("predict", priced(), *asked[1:]).stdout


def test_a_far_cluster_is_selected_before_wild_rows(farpoint, priced, table):
    dice = random.Random(0)
    wild = [row | {dice.choice("abc"): dice.uniform(-1e4, 1e4)} for row in planks(10, 3)]
    kinds = {"known": planks(1000, 1), "cluster": planks(60, 2, centre=200), "wild": wild}
    pool = [row | {"kind": kind} for kind, rows in kinds.items() for row in rows]
    chosen = csv_rows(farpoint("select", priced(), table(pool), "--rows", 8).stdout)
    assert chosen[0]["kind"] == "cluster"
    assert sum(row["kind"] == "wild" for row in chosen) <= 1
    assert len({row["a"] for row in chosen}) == 8


def test_new_rows_become_familiar_and_nothing_is_forgotten(
    farpoint, priced, table, scores, tmp_path
):
    novel = functools.partial(planks, centre=7, woods=("teak",))
    model = tmp_path / "model.farpoint"
    model.write_bytes(priced().read_bytes())
    said = farpoint("learn", model, table(novel(600, 1)), "--out", model).stdout
    assert "before" in said
    assert (tmp_path / "model.farpoint.previous").read_bytes() == priced().read_bytes()
    assert scores(priced(), novel(500, 2))["flagged_rate"] == 1
    for rows in (novel(500, 2), planks(500, 2)):
        after = scores(model, rows)
        assert after["rmse"] < 0.35
        assert after["flagged_rate"] < 0.05
        assert after["coverage"] > 0.9
    old, new = (json.loads(farpoint("inspect", m, "--json").stdout) for m in (priced(), model))
    assert old["checksum"] in new["descent"][0]


def test_a_new_class_is_taken_in(farpoint, train, table, scores, tmp_path):
    def sized(seed, *woods):
        return [
            {"b": row["b"], "size": row["c"] + 4 * SHIFTS[row["wood"]], "wood": row["wood"]}
            for row in planks(400, seed, woods=woods)
        ]

    model, out = train(table(sized(0, "oak", "pine")), "wood"), tmp_path / "new.farpoint"
    farpoint("learn", model, table(sized(1, "teak")), "--out", out)
    result = scores(out, sized(2, *SHIFTS), "--against", model)
    assert result["accuracy"] > 0.98
    assert result["against"]["breaking_changes"] == ['new classes: "teak"']
    assert not result["against"]["worse"]


def test_rows_like_a_confirmed_fault_score_higher(farpoint, train, table, scores, tmp_path):
    """The faults lie well within the range of the ordinary rows."""

    def faults(count, seed):
        return [row | {"b": 1.5 + row["b"] / 5, "c": row["c"] / 5} for row in planks(count, seed)]

    guard, out = train(table(planks(3000, 0)), None), tmp_path / "new.farpoint"
    farpoint("learn", guard, "--faults", table(faults(10, 1)), "--out", out)
    before, after = (
        scores(model, planks(3000, 2), "--ood", table(faults(300, 3))) for model in (guard, out)
    )
    assert after["ood"][0]["ood_score"]["auroc"] > before["ood"][0]["ood_score"]["auroc"] + 0.1
    assert after["flagged_rate"] < 0.025


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b,wood,price\n1,1,oak,1\n", '"c"'),
        ("a,b,c,wood\n1,1,1,oak\n", '"price"'),
        ("a,b,c,wood,price\n1,1,1,oak,1\n1,one,1,oak,1\n", "line 3"),
        ("a,b,c,wood,price\n", "no rows"),
    ],
)
def test_bad_rows_leave_the_model_as_it_was(farpoint, priced, tmp_path, text, cause):
    model = tmp_path / "model.farpoint"
    model.write_bytes(priced().read_bytes())
    assert cause in farpoint("learn", model, "-", "--out", model, input=text, status=1).stderr
    assert model.read_bytes() == priced().read_bytes()


def test_a_model_of_format_1_says_how_to_get_one_that_learns(farpoint, tmp_path):
    model = next((ROOT / "tests/released/1").glob("*.farpoint"))
    refusal = farpoint("learn", model, "-", "--out", tmp_path / "new", input="a\n1\n", status=1)
    assert "train" in refusal.stderr


def test_the_interval_is_that_of_a_paired_mean(farpoint, train, table, scores):
    """Two guards' flags differ in a share p of n rows, so the error is sqrt(p (1 - p) / n)."""
    data, rows = table(planks(3000, 0)), planks(4000, 1)
    strict, lax = (train(data, None, "--false-alarm-rate", rate) for rate in (0.01, 0.2))
    against = scores(lax, rows, "--ood", data, "--against", strict)["against"]
    rate = against["scores"]["flagged_rate"]
    share = rate["difference"]
    assert share == pytest.approx(0.19, abs=0.05)
    error = 1.96 * math.sqrt(share * (1 - share) / len(rows))
    assert rate["upper"] - share == pytest.approx(error, rel=0.4)


def test_the_segment_that_got_worse_is_named(train, priced, table, scores):
    rows = [row | {"price": row["price"] + (row["wood"] == "pine")} for row in planks(1500, 0)]
    biased = train(table(rows), "price", "--steps", 600, "--inducing", 32)
    segments = scores(biased, planks(1000, 1), "--against", priced())["against"]["segments"]
    named = [(segment["column"], segment["values"]) for segment in segments]
    assert named[0] == ("wood", "pine")
    assert ("wood", "oak") not in named


def test_models_of_other_targets_are_not_compared(farpoint, train, priced, table):
    data = table(planks(200, 1))
    refusal = farpoint("evaluate", priced(), data, "--against", train(data, "a"), status=1)
    assert "targets" in refusal.stderr


def test_a_new_stand_in_is_not_learned_as_a_reading(farpoint, priced, table, tmp_path):
    rows, out = planks(100, 2), tmp_path / "taught"
    rows[:9] = [row | {"a": -999} for row in rows[:9]]
    assert "9 wild rows" in farpoint("learn", priced(), table(rows), "--out", out).stderr
    assert csv_rows(farpoint("predict", out, table(rows[:1])).stdout)[0]["is_ood"] == "true"


def test_a_wide_table_learns_a_columns_first_gap(farpoint, train, table, tmp_path):
    dice, out = random.Random(0), tmp_path / "taught"
    rows = [row | {f"x{j}": round(dice.random(), 3) for j in range(520)} for row in planks(230, 0)]
    rows[-1]["a"] = ""
    model = train(table(rows[:200]), "price", "--memory", 0)
    farpoint("learn", model, table(rows[200:]), "--out", out)
    assert csv_rows(farpoint("predict", out, table(rows[-1:])).stdout)[0]["imputed"] == "1"


def test_a_plain_model_learns_twice(farpoint, priced, table, tmp_path):
    model = priced("--plain", "--ood-score", "entropy")
    for seed in (1, 2):
        farpoint("learn", model, table(planks(50, seed)), "--out", model := tmp_path / str(seed))
    assert model.exists()


def test_select_writes_only_csv(farpoint, priced, table, tmp_path):
    flags = ("--rows", 2, "--out", tmp_path / "rows.parquet")
    assert "CSV" in farpoint("select", priced(), table(planks(9, 1)), *flags, status=2).stderr
