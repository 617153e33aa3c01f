"""Labels that would ruin a model are refused, by every command that takes any."""

import io
import json

import numpy as np
import pandas as pd
import pytest


def table(count, seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.normal(size=(count, 2)), columns=["a", "b"])
    rows["y"] = 20 + rows.a + rng.normal(0, 0.2, count)
    return rows


def classes(rows, names=("bad", "good")):
    return rows.assign(y=np.where(rows.y > 20, names[1], names[0]))


@pytest.fixture(scope="module")
def model(train, saved):
    return train(saved(table(1000, 0)), "y")


@pytest.fixture(scope="module")
def classifier(train, saved):
    return train(saved(classes(table(1000, 0))), "y", "--steps", 300)


def arguments(command, model, data, out):
    if command == "init":
        return ["train", data, "--init", model, "--steps", 20, "--out", out]
    return [command, model, data, *([] if command == "evaluate" else ["--out", out])]


SPOILT = {
    "times ten": (lambda y: y * 10, "another unit"),
    "in thousands": (lambda y: y / 1000, "another unit"),
    "a third in watts": (lambda y: y.mask(y.index % 3 == 0, y * 1000), "another unit"),
    "in kelvin": (lambda y: y + 273, "another unit"),
    "slipped": (lambda y: y.shift(1), "slipped"),
}


@pytest.mark.parametrize("command", ["learn", "calibrate", "evaluate", "report", "init"])
@pytest.mark.parametrize("fault", SPOILT)
def test_absurd_labels_are_refused(farpoint, model, saved, tmp_path, command, fault):
    spoil, cause = SPOILT[fault]
    rows = table(120, 1)
    words = arguments(command, model, saved(rows.assign(y=spoil(rows.y))), tmp_path / "out")
    message = farpoint(*words, status=1).stderr
    assert cause in message
    assert "--trust-labels" in message
    assert not (tmp_path / "out").exists()
    if fault == "times ten":
        farpoint(*words, "--trust-labels")


def test_calibration_rows_of_train_are_checked(farpoint, saved, tmp_path):
    watts = saved(table(200, 1).eval("y = y * 1000"))
    flags = ("--target", "y", "--steps", 50, "--calibration", watts, "--out", tmp_path / "out")
    assert "another unit" in farpoint("train", saved(table(300, 0)), *flags, status=1).stderr


def test_shuffled_labels_change_no_model_but_may_judge_one(farpoint, model, saved, tmp_path):
    data = saved(table(200, 1).assign(y=table(200, 2).y))
    assert "other rows" in farpoint("learn", model, data, "--out", tmp_path / "m", status=1).stderr
    assert "other rows" in farpoint("evaluate", model, data).stderr


@pytest.mark.parametrize("change", ["y + 3", "y * 1.5", "y - 10"])
def test_a_change_of_level_is_learnt(farpoint, model, saved, tmp_path, change):
    farpoint("learn", model, saved(table(300, 1).eval(f"y = {change}")), "--out", tmp_path / "m")


def test_sentinels_are_left_out(farpoint, model, saved, tmp_path):
    rows = table(500, 1)
    data = saved(rows.assign(y=rows.y.mask(rows.index % 20 == 0, -999)))
    assert (
        "left out 25 labels" in farpoint("calibrate", model, data, "--out", tmp_path / "m").stderr
    )
    answers = pd.read_csv(io.StringIO(farpoint("predict", tmp_path / "m", data).stdout))
    assert (answers.upper - answers.lower).mean() == pytest.approx(2 * 1.96 * 0.2, rel=0.2)
    scores = json.loads(farpoint("evaluate", model, data, "--json").stdout)
    assert scores["rmse"] == pytest.approx(0.2, rel=0.2)


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (("bad", "godo"), 'looks like "good"'),
        (("?", "good"), "looks like a gap"),
        ((0, 1), "coded another way"),
        (("good", "bad"), "other rows"),
    ],
)
def test_respelt_classes_are_refused(farpoint, classifier, saved, tmp_path, names, cause):
    data = saved(classes(table(100, 1), names))
    assert cause in farpoint("learn", classifier, data, "--out", tmp_path / "m", status=1).stderr


def test_a_new_class_is_named(farpoint, classifier, saved, tmp_path):
    data = saved(table(60, 1).eval("b = b + 10").assign(y="cracked"))
    assert (
        'new class: "cracked"'
        in farpoint("learn", classifier, data, "--out", tmp_path / "m").stderr
    )
