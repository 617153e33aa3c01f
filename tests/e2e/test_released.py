"""Files that a release wrote still open and answer alike. Add to tests/released; never redo it."""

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
                assert float(row[column]) == pytest.approx(number, rel=0.01, abs=1e-3), column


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
