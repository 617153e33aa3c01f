"""What a release wrote still opens, with its answers. Add to this; never redo it."""

import json
import shutil

import pytest
from harness import ROOT, csv_rows

RELEASED = ROOT / "tests/released"
FAMILIES = ["ddgp", "dvmgp", "dgp", "mgp", "svgp", "distdcgp", "dcgp"]


def assert_alike(answers, expected):
    """Within what the SIMD target changes. Later releases may add columns."""
    for row, wanted in zip(csv_rows(answers), csv_rows(expected.read_text()), strict=True):
        for column, text in wanted.items():
            try:
                number = float(text)
            except ValueError:
                assert row[column] == text, column
            else:
                assert float(row[column]) == pytest.approx(number, rel=1e-3, abs=1e-4), column


@pytest.mark.parametrize("family", FAMILIES)
def test_a_model_of_format_1_gives_its_answers(farpoint, family):
    folder = RELEASED / "1"
    rows = [folder / "images.idx"] if "dcgp" in family else [folder / "new.csv", "--explain", 1]
    answers = farpoint("predict", folder / f"{family}.farpoint", *rows, "--detail").stdout
    assert_alike(answers, folder / f"{family}.csv")


def test_a_checkpoint_of_format_1_is_finished(farpoint, tmp_path):
    table, model = RELEASED / "1/train.csv", tmp_path / "model"
    checkpoint = shutil.copy(RELEASED / "1/ddgp.checkpoint", tmp_path)
    flags = ("--target", "y", "--inducing", 6, "--steps", 3000, "--checkpoint", checkpoint)
    assert "at step 50\n" in farpoint("train", table, *flags, "--out", model).stderr
    assert json.loads(farpoint("evaluate", model, table, "--json").stdout)["rmse"] < 0.3


@pytest.mark.parametrize(
    ("kind", "asked"),
    [
        ("regression", "new.csv --explain 1 --why 1 --similar 1"),
        ("classes", "new.csv --explain 1 --why 1 --similar 1"),
        ("taught", "new.csv --explain 1 --why 1 --similar 1"),
        ("guard", "new.csv --explain 1 --window 3"),
        ("embedding", "vectors.npy"),
    ],
)
def test_a_model_of_format_2_gives_its_answers(farpoint, kind, asked):
    folder, (rows, *flags) = RELEASED / "2", asked.split()
    answers = farpoint("predict", folder / f"{kind}.farpoint", folder / rows, *flags, "--detail")
    assert_alike(answers.stdout, folder / f"{kind}.csv")


def test_a_checkpoint_of_format_2_is_finished(farpoint, tmp_path):
    table, model = RELEASED / "2/train.csv", tmp_path / "model"
    flags = ("--target", "cost", "--ignore", "grade", "--inducing", 8, "--steps", 3000)
    flags += ("--checkpoint", shutil.copy(RELEASED / "2/regression.checkpoint", tmp_path))
    assert "at step 870\n" in farpoint("train", table, *flags, "--out", model).stderr
    assert json.loads(farpoint("evaluate", model, table, "--json").stdout)["rmse"] < 1.2


@pytest.mark.parametrize(
    ("kind", "asked"),
    [
        ("small", "--why 1 --similar 1"),
        ("series", "--quantiles 0.1,0.9"),
        ("counts", "--above 1"),
        ("amounts", "--quantiles 0.9"),
        ("classes", "--sets"),
        ("guard", "--window 3"),
    ],
)
def test_a_model_of_format_3_gives_its_answers(farpoint, kind, asked):
    folder, flags = RELEASED / "3", ["--allow-missing", "--explain", 1, "--detail", *asked.split()]
    answers = farpoint("predict", folder / f"{kind}.farpoint", folder / "new.csv", *flags)
    assert_alike(answers.stdout, folder / f"{kind}.csv")


def test_a_checkpoint_of_format_3_is_finished(farpoint, tmp_path):
    table, model = RELEASED / "3/train.csv", tmp_path / "model"
    flags = ("--target", "cost", "--features", "at,shop,x,size", "--inducing", 8, "--steps", 3000)
    flags += ("--checkpoint", shutil.copy(RELEASED / "3/series.checkpoint", tmp_path))
    assert "at step 50\n" in farpoint("train", table, *flags, "--out", model).stderr
    assert json.loads(farpoint("evaluate", model, table, "--json").stdout)["rmse"] < 0.4


def test_a_checkpoint_of_0_1_is_finished_with_its_reading_and_encoding(farpoint, tmp_path):
    folder, model = RELEASED / "0.1", tmp_path / "model"
    flags = ("--target", "cost", "--categorical", "depot", "--inducing", 8, "--steps", 1500)
    flags += ("--threads", 1, "--checkpoint", shutil.copy(folder / "orders.checkpoint", tmp_path))
    assert "at step 50\n" in farpoint("train", folder / "orders.csv", *flags, "--out", model).stderr
    features = json.loads(farpoint("inspect", model, "--json").stdout)["features"]
    assert [(feature["name"], feature["categories"]) for feature in features] == [
        ("order_id", []),
        ("depot", ["101", "102", "205", "310"]),
        ("weight", []),
        ("age", []),
    ]
    # The last three rows are far out in the ID or in the skewed weight. As 0.1 encodes those, the
    # answer there is the prior's mean; with the ID left out or the weight warped, it is not.
    answers = csv_rows(farpoint("predict", model, folder / "new_orders.csv").stdout)
    expected = csv_rows((folder / "orders_answers.csv").read_text())
    assert [float(row["mean"]) for row in answers] == pytest.approx(
        [float(row["mean"]) for row in expected], abs=0.15
    )
    assert [row["is_ood"] for row in answers[-3:]] == ["true"] * 3
