"""farpoint evaluate, inspect and calibrate."""

import json
import math
import re
from statistics import NormalDist, fmean

import pytest
from harness import csv_rows, write_rows


@pytest.fixture(scope="module")
def model(train, paints):
    return train(paints, "cost", name="paint")


def test_regression_scores_follow_from_the_predictions(farpoint, train, paints, odd_paints):
    model = train(paints, "cost", "--plain")  # Whose density is the Gaussian of its columns.
    scores = json.loads(farpoint("evaluate", model, paints, "--ood", odd_paints, "--json").stdout)
    rows = csv_rows(farpoint("predict", model, paints, "--keep", "cost").stdout)
    keys = ("cost", "mean", "variance", "lower", "upper")
    numbers = [[float(row[key]) for key in keys] for row in rows]
    assert scores["rows"] == len(rows) == scores["flagged"]["rows"] + scores["unflagged"]["rows"]
    assert scores["rmse"] == pytest.approx(fmean((y - m) ** 2 for y, m, *_ in numbers) ** 0.5)
    assert scores["log_likelihood"] == pytest.approx(
        fmean(math.log(NormalDist(m, v**0.5).pdf(y)) for y, m, v, *_ in numbers)
    )
    assert scores["coverage"] == fmean(low <= y <= high for y, _, _, low, high in numbers)
    assert scores["interval_score"] == pytest.approx(
        fmean(high - low + 40 * max(low - y, y - high, 0) for y, _, _, low, high in numbers)
    )
    assert scores["flagged_rate"] == fmean(row["is_ood"] == "true" for row in rows)

    odd = csv_rows(farpoint("predict", model, odd_paints).stdout)
    for key in ("ood_score", "distributional_entropy"):
        lows, highs = ([float(row[key]) for row in some] for some in (rows, odd))
        pairs = fmean((a < b) + (a == b) / 2 for a in lows for b in highs)
        assert scores["ood"][0][key]["auroc"] == pytest.approx(pairs)


def test_classification_scores(farpoint, train, paints):
    model = train(paints, "colour", name="paint")
    rows = csv_rows(farpoint("predict", model, paints, "--keep", "colour").stdout)
    accuracy = fmean(row["colour"] == row["predicted_label"] for row in rows)
    assert re.search(rf"accuracy +{accuracy:#.3g} ", farpoint("evaluate", model, paints).stdout)


def test_rows_left_out_are_counted(farpoint, model):
    text = "size,colour,depth,cost\n0.5,red,1,2\nx,red,1,2\n0.5,red,1,\n"
    result = farpoint("evaluate", model, "-", "--json", input=text)
    assert json.loads(result.stdout)["bad_rows"] == 1
    assert "left out 1 bad row; see line 3" in result.stderr
    assert "no usable target in 1 row" in result.stderr


def test_without_labels_there_is_the_expected_error(farpoint, model, odd_paints):
    result = farpoint("evaluate", model, odd_paints, "--json")
    assert 'no column "cost"' in result.stderr
    scores, rows = (
        json.loads(result.stdout),
        csv_rows(farpoint("predict", model, odd_paints).stdout),
    )
    assert (scores["labelled_rows"], scores["rmse"]) == (0, None)
    assert scores["expected_rmse"] == pytest.approx(
        fmean(float(row["variance"]) for row in rows) ** 0.5
    )
    assert not re.search("^rmse", farpoint("evaluate", model, odd_paints).stdout, re.M)


def test_each_group_is_scored_as_it_would_be_alone(farpoint, model, paints, tmp_path):
    rows = csv_rows(paints.read_text())[:90]
    rows = [row | {"day": f"{2023 + i % 2}-03-{1 + i % 28:02}"} for i, row in enumerate(rows)]
    rows[1]["cost"], rows[89]["day"] = "", "2024-02-31"
    data = write_rows(tmp_path / "rows.csv", rows)
    groups = json.loads(farpoint("evaluate", model, data, "--by", "day:year", "--json").stdout)
    counts = [(group["group"], group["rows"], group["labelled_rows"]) for group in groups]
    assert counts == [("2023", 45, 45), ("2024", 44, 43), ("(unreadable)", 1, 1)]
    alone = farpoint("evaluate", model, write_rows(tmp_path / "2023.csv", rows[::2]), "--json")
    assert groups[0] == {"group": "2023", **json.loads(alone.stdout)}
    table = farpoint("evaluate", model, data, "--by", "colour").stdout
    assert [line.split()[0] for line in table.splitlines()] == ["colour", "blue", "green", "red"]
    assert (
        "--against"
        in farpoint("evaluate", model, data, "--by", "colour", "--against", model, status=1).stderr
    )
    assert '"colour"' in farpoint("evaluate", model, data, "--by", "colour:week", status=1).stderr


@pytest.mark.parametrize("command", ["evaluate", "report", "calibrate", "drift"])
def test_the_advice_on_gaps_works(farpoint, model, paints, tmp_path, command):
    rows = csv_rows(paints.read_text())[:300]
    rows[0]["size"] = ""
    asked = [command, model, write_rows(tmp_path / "rows.csv", rows)]
    asked += ["--out", tmp_path / "out"] if command in ("report", "calibrate") else []
    assert "--allow-missing" in farpoint(*asked).stderr
    assert '"size"' not in farpoint(*asked, "--allow-missing").stderr


def test_only_training_rows_are_called_so(farpoint, train, paints, tmp_path):
    def warned(model, rows):
        data = write_rows(tmp_path / "rows.csv", rows)
        results = (
            farpoint("evaluate", model, data),
            farpoint("calibrate", model, data, "--out", tmp_path / "out"),
        )
        [said] = {"look like the training rows" in result.stderr for result in results}
        return said

    rows = csv_rows(paints.read_text())
    model = train(write_rows(tmp_path / "first.csv", rows[:1500]), "cost")
    assert warned(model, rows[100:400])
    assert warned(model, rows[1200:2000])
    assert not warned(model, [row for row in rows[1500:] if abs(float(row["size"]) - 0.5) < 0.3])

    # In a table of few distinct rows, every new row equals a training row.
    rows = [{"colour": row["colour"], "size": round(float(row["size"]))} for row in rows]
    guard = train(write_rows(tmp_path / "coarse.csv", rows[:1500]), None)
    assert warned(guard, rows[:1500])
    assert not warned(guard, rows[1500:])


def test_inspect_shows_the_same_model_local_and_served(farpoint, model, serve):
    local = json.loads(farpoint("inspect", model, "--json").stdout)
    assert [feature["name"] for feature in local["features"]] == ["size", "colour", "depth"]
    assert local["features"][1]["categories"] == ["blue", "green", "red"]
    assert sum(feature["relevance"] for feature in local["features"]) == pytest.approx(1)
    assert local["checksum"] in farpoint("inspect", model).stdout
    served = farpoint("inspect", "paint@1", "--server", serve(model).address, "--json").stdout
    assert json.loads(served) == {"model": "paint", "version": 1, "versions": [1], **local}


def test_calibrate_warns_of_drift_and_then_hides_it(farpoint, model, paints, odd_paints, tmp_path):
    out = tmp_path / "new.farpoint"
    assert "drift" not in farpoint("calibrate", model, paints, "--out", out).stderr
    result = farpoint("calibrate", model, odd_paints, "--out", out, "--false-alarm-rate", 0.1)
    assert float(re.search(r"flagged ([\d.]+)%", result.stdout)[1]) > 50
    assert "drift" in result.stderr
    before, after = (csv_rows(farpoint("predict", m, odd_paints).stdout) for m in (model, out))
    assert [row["mean"] for row in before] == [row["mean"] for row in after]
    assert fmean(row["is_ood"] == "true" for row in after) <= 0.1


@pytest.mark.parametrize("command", ["calibrate", "report"])
def test_out_never_replaces_the_data(farpoint, model, paints, command):
    assert "would replace" in farpoint(command, model, paints, "--out", paints, status=1).stderr
