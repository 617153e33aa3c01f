"""A model with the flag alone, as a user trains and asks it."""

import random

import pytest
from harness import csv_rows, write_rows


def orders(count, seed):
    dice, rows = random.Random(seed), []
    for _ in range(count):
        net, tax = round(dice.lognormvariate(4, 1), 2), round(dice.uniform(1, 20), 2)
        carrier, weight = dice.choice([("post", 10), ("van", 50)])
        rows.append({"items": dice.randint(1, 30), "net": net, "tax": tax})
        rows[-1] |= {"total": round(net + tax, 2), "carrier": carrier}
        rows[-1] |= {"weight": round(dice.gauss(weight, 1), 3)}
    return rows


@pytest.fixture(scope="module")
def guard(farpoint, tmp_path_factory):
    folder = tmp_path_factory.mktemp("guard")
    farpoint(
        "train", write_rows(folder / "old.csv", orders(3000, 0)), "--out", folder / "guard.farpoint"
    )
    return folder / "guard.farpoint"


def test_it_says_what_is_wrong_and_what_was_expected(farpoint, guard, tmp_path):
    sound = {"items": 9, "net": 50, "tax": 10, "total": 60, "carrier": "van", "weight": 50}
    rows = [sound, sound | {"weight": 5000}, sound | {"items": 9.5}, sound | {"carrier": "drone"}]
    data = write_rows(tmp_path / "new.csv", rows)
    answers = csv_rows(farpoint("predict", guard, data, "--explain", 1, "--detail").stdout)
    assert [row["is_ood"] for row in answers] == ["false", "true", "true", "true"]
    columns = list(answers[0])
    blame = ["ood_feature_1", "ood_value_1", "ood_expected_1", "ood_share_1"]
    assert columns[columns.index("error") + 1 :] == blame
    weight, items, carrier = ([row[name] for name in blame] for row in answers[1:])
    assert weight[:2] == ["weight", "5000"]
    assert float(weight[2]) == pytest.approx(50, abs=2)
    assert items[:2] == ["items", "9.5"]
    assert carrier == ["carrier", "", "van", "1"]


def test_a_window_sees_a_small_shift_with_or_without_a_server(farpoint, guard, serve, tmp_path):
    rows = orders(6000, 1)
    for row in rows[5000:]:
        row["weight"] += 2.5
    data = write_rows(tmp_path / "new.csv", rows)
    local = farpoint("predict", guard, data, "--window", 50).stdout
    answers = csv_rows(local)

    def share(column, part):
        return sum(row[column] == "true" for row in part) / len(part)

    assert share("alarm", answers[:5000]) < 0.08
    assert share("is_ood", answers[5050:]) < 0.7
    assert share("alarm", answers[5050:]) > 0.98
    address = serve(guard).address
    assert farpoint("predict", "guard", data, "--window", 50, "--server", address).stdout == local


def test_a_stretch_too_short_for_the_window_is_said_to_be(farpoint, tmp_path):
    data, model = write_rows(tmp_path / "log.csv", orders(1000, 0)), tmp_path / "log.farpoint"
    farpoint("train", data, "--split", "last", "--out", model)
    assert "1000 rows is too short" in farpoint("predict", model, data, "--window", 20).stderr


@pytest.mark.parametrize("column", ["colour", "paid", "size"])
@pytest.mark.parametrize("gaps_in_training", [0, 3])
def test_a_column_of_gaps_is_no_reason_to_flag(farpoint, tmp_path, column, gaps_in_training):
    dice, model = random.Random(0), tmp_path / "guard.farpoint"
    rows = [
        {"size": dice.gauss(0, 1), "colour": dice.choice("rgb"), "paid": dice.randint(0, 1)}
        for _ in range(3500)
    ]
    for row in rows[1000 : 1000 + gaps_in_training]:
        row[column] = ""
    farpoint("train", write_rows(tmp_path / "old.csv", rows[500:]), "--out", model)
    asked = write_rows(tmp_path / "new.csv", [row | {column: ""} for row in rows[:500]])
    answers = csv_rows(farpoint("predict", model, asked, "--allow-missing").stdout)
    assert sum(row["is_ood"] == "true" for row in answers) < 20


def test_wild_rows_are_named_and_a_stand_in_is_a_gap(farpoint, tmp_path):
    rows, model = orders(1000, 0), tmp_path / "guard.farpoint"
    rows[7]["weight"] = 7654321
    for row in rows[::20]:
        row["items"] = -999
    data = write_rows(tmp_path / "old.csv", rows)
    assert 'line 9 ("weight" is 7654321)' in farpoint("train", data, "--out", model).stderr
    answers = csv_rows(farpoint("predict", model, data).stdout)
    assert [row["imputed"] for row in answers[:2]] == ["1", "0"]
    assert answers[7]["is_ood"] == "true"
    assert "left out" not in farpoint("train", data, "--out", model, "--keep-wild").stderr
