"""True targets sent to a server, against `evaluate` and against sums taken from `predict`."""

import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest

from farpoint import Client, InvalidRequestError

FEEDBACK = "/v1/models/m:feedback"


@pytest.fixture(scope="module")
def table(paints):
    table = pd.read_csv(paints)
    return table.assign(grade=np.where(table.cost > 12, "dear", "cheap"))


@pytest.fixture
def release(train, tmp_path):
    """release(version, rows, target) trains a version of "m", and gives its path."""

    def release(version, rows, target):
        rows.to_csv(tmp_path / f"{version}.csv", index=False)
        (folder := tmp_path / f"models/m/{version}").mkdir(parents=True)
        (folder.parent / "default_version").write_text("1")
        return shutil.copy(train(tmp_path / f"{version}.csv", target), folder / "model.farpoint")

    return release


def answers(farpoint, model, rows):
    return pd.read_csv(io.StringIO(farpoint("predict", model, "-", input=rows.to_csv()).stdout))


@pytest.mark.parametrize("target", ["cost", "grade"])
def test_every_way_of_sending_agrees_with_evaluate_for_two_versions(
    target, table, release, serve, farpoint, tmp_path
):
    table = table[["size", "colour", "depth", target]]
    # The second knows a colour and a column that the first does not.
    first = table[:600][table.colour[:600] != "blue"].drop(columns="depth")
    models = {1: release(1, first, target), 2: release(2, table[600:1200], target)}
    server = serve(tmp_path / "models", http=True)
    rows = table[2000:2300].copy()
    rows.loc[2000:2009, target] = None
    text = rows.to_csv(index=False)

    flags = ["--server", server.address, "--batch-rows", 128]
    printed = json.loads(farpoint("feedback", "m", "-", *flags, "--json", input=text).stdout)
    with Client(server.address, batch_rows=70) as client:
        frame = client.feedback("m", rows)
        apart = client.feedback("m", rows.drop(columns=target), rows[target].tolist())
    pd.testing.assert_frame_equal(frame, apart)
    status, reply = server.http(FEEDBACK, {"rows": rows.to_dict("records")})
    assert (status, reply["errors"]) == (200, [])

    for (version, model), entry, sums in zip(models.items(), printed, reply["scores"], strict=True):
        truth = json.loads(farpoint("evaluate", model, "-", "--json", input=text).stdout)
        predicted = answers(farpoint, model, rows[10:])

        def mean(name, version=version):
            return server.metric(f"farpoint_{name}_total", version=version) / (4 * 290)

        if target == "cost":
            right = {name: truth[name] for name in ("rmse", "coverage")}
            right["expected_rmse"] = predicted.variance.mean() ** 0.5
            counted = [mean("squared_error") ** 0.5, mean("covered_rows")]
            counted += [mean("labelled_expected_squared_error") ** 0.5]
        else:
            right = {"accuracy": truth["accuracy"]}
            right["expected_accuracy"] = predicted.filter(like="prob_").max(axis=1).mean()
            counted = [mean("correct_rows"), mean("labelled_expected_correct_rows")]
        assert counted == pytest.approx(list(right.values()))
        assert {name: entry[name] for name in right} == pytest.approx(right)
        assert frame.loc[version, list(right)].to_dict() == pytest.approx(right)
        assert (mean("labelled_rows"), sums["labelled_rows"], entry["labelled_rows"]) == (
            1,
            290,
            290,
        )

    for traffic in ("rows_total", "ood_p_value_count", "feature_rows_total", "predicted_total"):
        assert server.metric(f"farpoint_{traffic}") == 0
    assert "Feedback" not in server.metrics()
    assert server.metric("farpoint_feedback_requests_total", code="OK") > 0
    assert "1 (default)" in farpoint("feedback", "m", "-", *flags, input=text).stdout


@pytest.mark.parametrize("target", ["cost,depth", "grade"])
def test_expectations_and_predictions_are_summed_without_labels(
    target, table, release, serve, farpoint, tmp_path
):
    table = table.drop(columns="cost" if target == "grade" else "grade")
    table = table.assign(depth=-table.depth)
    model = release(1, table[:600], target)
    server = serve(tmp_path / "models")
    rows = table[2000:2100].astype({"size": object})
    rows.loc[2000, "size"] = "unreadable"
    with Client(server.address) as client:
        client.predict("m", rows)
        assert list(client.feedback("m", rows).target) == target.split(",")
    right = answers(farpoint, model, rows[1:])

    def predicted(name):
        parts = [server.metric("farpoint_predicted_total", output=name, sign=s) for s in "+-"]
        return parts[0] - parts[1]

    if target == "grade":
        expected = right.filter(like="prob_").max(axis=1).sum()
        assert server.metric("farpoint_expected_correct_rows_total") == pytest.approx(expected)
        assert predicted("dear") == pytest.approx(right.prob_dear.sum())
    for name in target.split(",") if target != "grade" else ():
        expected = server.metric("farpoint_expected_squared_error_total", target=name)
        assert expected == pytest.approx(right[f"variance_{name}"].sum())
        assert predicted(name) == pytest.approx(right[f"mean_{name}"].sum())
        assert server.metric("farpoint_labelled_rows_total", target=name) == 99


def test_bad_rows_have_errors_and_bad_requests_count_nothing(
    table, release, serve, farpoint, tmp_path
):
    release(1, table[["size", "depth", "cost"]][:600], "cost")
    release(2, table[["size", "colour", "cost"]][:600], "cost")
    server = serve(tmp_path / "models", "--max-rows", 10, http=True)
    row = {"size": 1, "depth": 2, "cost": 13}
    for body, status, cause in [
        ({"rows": [row] * 11}, 413, "the limit is 10"),
        ({"rows": [{"size": 1, "depth": 2}]}, 400, 'no column "cost"'),
        ({"rows": [[1, 2]], "targets": {"cost": [1, 2]}}, 400, "one for each of the 1 row"),
        ({"rows": [row], "version": 3}, 404, "no version 3"),
    ]:
        got, reply = server.http(FEEDBACK, body)
        assert (got, cause in reply["error"]) == (status, True), reply
    assert server.metric("farpoint_labelled_rows_total") == 0

    rows = [row, row | {"size": None, "id": "a"}, row | {"cost": "dear"}, row | {"cost": 1e12}]
    reply = server.http(FEEDBACK, {"rows": rows})[1]
    causes = ["allow_missing", '"dear"', "check its unit"]
    assert [(e["row"], e["id"]) for e in reply["errors"]] == [(1, "a"), (2, ""), (3, "")]
    assert all(cause in e["error"] for cause, e in zip(causes, reply["errors"], strict=True))
    default, staged = reply["scores"]
    assert (default["labelled_rows"], default["row_errors"]) == (1, 3)
    assert 'no column "colour"' in staged["error"]
    listed = server.http(FEEDBACK, {"rows": [[1, 2]], "targets": {"Cost": [13]}, "version": 1})[1]
    assert [scores["targets"] for scores in listed["scores"]] == [default["targets"]]

    with Client(server.address) as client:
        scores = client.feedback("m", rows)
        assert (list(scores.labelled_rows), list(scores.attrs["errors"])) == ([1, 0], [1, 2, 3])
        with pytest.raises(InvalidRequestError, match="2 targets for 4 rows"):
            client.feedback("m", rows, [1, 2])
    text, flags = pd.DataFrame(rows).to_csv(index=False), ["-", "--server", server.address]
    assert "NAME@VERSION" in farpoint("feedback", "m", *flags, input=text, status=1).stderr
    assert "could not score 3 rows" in farpoint("feedback", "m@1", *flags, input=text).stderr
    lenient = farpoint("feedback", "m@1", *flags, "--allow-missing", input=text)
    assert "could not score 2 rows; see line 4" in lenient.stderr
    empty = farpoint("feedback", "m@1", *flags, input="size,depth,cost\n1,2,\n", status=1)
    assert "no labelled row" in empty.stderr


def test_images_take_their_classes_from_their_folders(serve, bars, bar_model, farpoint):
    server = serve(bar_model)
    [sent] = json.loads(
        farpoint("feedback", "bars", bars, "--server", server.address, "--json").stdout
    )
    truth = json.loads(farpoint("evaluate", bar_model, bars, "--json").stdout)
    assert (sent["labelled_rows"], sent["accuracy"]) == (600, pytest.approx(truth["accuracy"]))


def test_a_guard_has_nothing_to_score(serve, train, paints, farpoint):
    server = serve(train(paints, None, name="m"), http=True)
    assert "is a guard" in server.http(FEEDBACK, {"rows": []})[1]["error"]
    assert (
        "is a guard"
        in farpoint("feedback", "m", paints, "--server", server.address, status=1).stderr
    )
