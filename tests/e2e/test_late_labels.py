"""Labels that come later, with only an ID, give what the joined table gives."""

import json

import numpy as np
import pandas as pd
import pytest

import farpoint as package

JOIN = ("rows.csv", "--labels=labels.csv", "--on=order")


@pytest.fixture(scope="module")
def folder(farpoint, tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("orders"), np.random.default_rng(0)
    rows = pd.DataFrame({"order": np.arange(1200) + 7000, "a": random.uniform(2, 8, 1200).round(2)})
    rows["y"] = (rows.a + random.normal(size=1200) / 5).round(3)
    rows[:600].drop(columns="order").to_csv(folder / "old.csv", index=False)
    farpoint(
        "train", "old.csv", "--target=y", "--steps=100", "--inducing=8", "--out=model", cwd=folder
    )
    # The rows have a column of placeholders, and the labels another decimal mark.
    rows[600:].assign(y=0).to_csv(folder / "rows.csv", index=False)
    labelled = rows[600:].sample(400, random_state=0)
    labelled.sort_index().to_csv(folder / "joined.csv", index=False)
    labels = pd.concat([labelled, labelled[:5], rows[:3]])[["y", "order"]]
    labels.to_csv(folder / "labels.csv", index=False, sep=";", decimal=",")
    return folder


def test_every_command_that_takes_labels_joins_them(farpoint, folder):
    joined = farpoint("evaluate", "model", *JOIN, "--json", cwd=folder)
    assert (
        "joined labels to 400 rows; left out 200 rows without a label, and 3 labels without a row"
        in joined.stderr
    )
    whole = json.loads(farpoint("evaluate", "model", "joined.csv", "--json", cwd=folder).stdout)
    assert json.loads(joined.stdout) == whole
    assert whole["labelled_rows"] == 400
    rows, model = pd.read_csv(folder / "rows.csv"), package.load(folder / "model")
    labels = pd.read_csv(folder / "labels.csv", sep=";", decimal=",").astype({"order": float})
    for table in (labels, folder / "labels.csv"):
        assert model.evaluate(rows, labels=table, on="order") == whole

    for command in ("learn", "calibrate"):
        assert (
            "joined labels to 400"
            in farpoint(command, "model", *JOIN, "--out=a", cwd=folder).stderr
        )
        farpoint(command, "model", "joined.csv", "--out=b", cwd=folder)
        expected = package.load(folder / "b").predict(rows)
        assert package.load(folder / "a").predict(rows).equals(expected)
        assert (
            getattr(model, command)(rows, labels=labels, on="order").predict(rows).equals(expected)
        )
    assert (
        "joined labels to 400"
        in farpoint("report", "model", *JOIN, "--out=a.html", cwd=folder).stderr
    )


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (
            "order,y\n7600,1\n7601,2\n7600.0,3\n",
            'line 4: "7600" has the label "3", but "1" on line 2',
        ),
        ("order,y\nA-7600,1\n", 'is like "7600", and that of the labels like "A-7600"'),
        ("id,y\n7600,1\n", 'has no column "order"'),
        ("order,y\n7600,\n", "has no labels"),
    ],
)
def test_a_join_that_cannot_be_right_says_why(farpoint, folder, labels, cause):
    command = ("evaluate", "model", "rows.csv", "--labels=-", "--on=order")
    assert cause in farpoint(*command, input=labels, cwd=folder, status=1).stderr


def test_the_two_options_go_together(farpoint, folder):
    assert "with --on" in farpoint("evaluate", "model", *JOIN[:2], cwd=folder, status=1).stderr
    farpoint("evaluate", "model", "rows.csv", "--on=order", cwd=folder, status=2)
