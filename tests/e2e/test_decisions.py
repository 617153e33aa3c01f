"""Quantiles, chances, sets, costs and review, against the distributions that made the rows."""

import io
import json
import math
from statistics import NormalDist

import grpc
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import farpoint as package
from farpoint.v1 import prediction_pb2 as pb

SMALL = ("--steps", 300, "--inducing", 16)
COSTS = ("--costs", "bad=15")


def heights(count, seed):
    """y is normal about a, with a deviation of 0.5."""
    dice = np.random.default_rng(seed)
    a, b = dice.normal(size=(2, count))
    return pd.DataFrame({"a": a, "b": b, "y": a + dice.normal(0, 0.5, count)}).round(4)


def risk(rows):
    return 1 / (1 + np.exp(3 - 1.5 * rows.a))


def loans(count, seed):
    rows = heights(count, seed)
    return rows.assign(
        y=np.where(np.random.default_rng(seed + 99).random(count) < risk(rows), "bad", "good")
    )


@pytest.fixture(scope="module")
def numeric(train, saved):
    return train(saved(heights(6000, 0)), "y", *SMALL)


@pytest.fixture(scope="module")
def history(saved):
    return saved(loans(10_000, 0))


@pytest.fixture(scope="module")
def lender(train, history):
    return train(history, "y", *SMALL)


@pytest.fixture(scope="module")
def predict(farpoint, saved):
    def predict(model, rows, *flags):
        text = farpoint("predict", model, saved(rows), *flags).stdout
        return pd.read_csv(io.StringIO(text), float_precision="round_trip")

    return predict


@pytest.mark.parametrize("flags", [(), ("--plain",)])
def test_quantiles_chances_and_the_interval_are_one_distribution(train, saved, predict, flags):
    model, rows = train(saved(heights(6000, 0)), "y", *SMALL, *flags), heights(3000, 1)
    levels = [0.0001, 0.025, 0.1, 0.5, 0.9, 0.975, 0.9999]
    answers = predict(
        model, rows, "--quantiles", ",".join(map(str, levels)), "--above", "1,-1e9,1e9"
    )
    bounds = answers[[f"quantile_{level}" for level in levels]]
    assert (np.diff(bounds) > 0).all()
    assert list(bounds.ge(rows.y, axis=0).mean()) == pytest.approx(levels, abs=0.04)
    assert answers["quantile_0.025"].equals(answers.lower)
    assert answers["quantile_0.975"].equals(answers.upper)
    truth = [1 - NormalDist(a, 0.5).cdf(1) for a in rows.a]
    assert (answers.prob_above_1 - truth).abs().mean() < 0.02
    for level in levels:
        chance = answers.prob_above_1
        assert (chance[answers[f"quantile_{level}"] <= 1] <= 1 - level + 1e-6).all()
        assert (chance[answers[f"quantile_{level}"] > 1] >= 1 - level - 1e-6).all()
    assert (set(answers["prob_above_-1e9"]), set(answers.prob_above_1e9)) == ({1}, {0})


def test_columns_are_spelt_as_given_for_each_target(train, saved, predict):
    rows = heights(600, 0).eval("z = 100 - 10 * y")
    answers = predict(train(saved(rows), "y,z"), rows, "--quantiles", "0.50,.9")
    assert list(answers)[-5:] == [
        "error",
        "quantile_0.50_y",
        "quantile_.9_y",
        "quantile_0.50_z",
        "quantile_.9_z",
    ]
    assert (answers["quantile_0.50_z"] - answers.mean_z).abs().max() < 3


def test_the_decision_has_the_least_expected_cost(predict, lender):
    rows = loans(4000, 1)
    rows.loc[0, "b"], rows.loc[1, "a"] = 40, math.nan
    answers = predict(lender, rows, *COSTS, "--review-cost", 0.6)
    assert list(answers.review[:2]) == [True, True]
    assert pd.isna(answers.decision[1])
    answers, chance = answers[2:], risk(rows)[2:]
    if_good, if_bad = 15 * answers.prob_bad, answers.prob_good
    assert list(answers.decision) == list(np.where(if_good > if_bad, "bad", "good"))
    assert list(answers.expected_cost) == pytest.approx(list(np.minimum(if_good, if_bad)))
    assert answers.review.equals((answers.expected_cost > 0.6) | answers.is_ood)
    paid = np.where(answers.decision == "bad", 1 - chance, 15 * chance).sum()
    assert paid < 1.03 * np.minimum(1 - chance, 15 * chance).sum()


def test_sets_cover_the_rare_class_too(predict, lender):
    rows = loans(10_000, 1)
    sets = predict(lender, rows, "--sets", "--interval-level", 0.8).label_set.str.split(";")
    covered = pd.Series([y in labels for y, labels in zip(rows.y, sets, strict=True)])
    assert covered.groupby(rows.y).mean().between(0.7, 0.9).all()
    assert set(
        predict(lender, rows[:50], "--sets", "--interval-level", 0.9999).label_set.str.len()
    ) == {len("good;bad")}


def test_costs_are_stored_kept_and_overruled(
    farpoint, train, history, lender, predict, saved, tmp_path
):
    rows, out = loans(300, 1), tmp_path / "next.farpoint"
    model = train(history, "y", *SMALL, *COSTS, "--review-cost", 0.6)
    assert predict(model, rows).equals(predict(lender, rows, *COSTS, "--review-cost", 0.6))
    assert predict(model, rows, "--costs", "good=1").decision.equals(
        predict(model, rows).predicted_label
    )
    assert '15 to miss "bad", 0.6 to review' in farpoint("inspect", model).stdout
    for command, flags, costs in [
        ("learn", (), {"bad": 15}),
        ("calibrate", (), {"bad": 15}),
        ("calibrate", ("--costs", "BAD=3"), {"bad": 3}),
    ]:
        farpoint(command, model, saved(rows), "--out", out, *flags)
        shown = json.loads(farpoint("inspect", out, "--json").stdout)
        assert (shown["costs"], shown["review_cost"]) == (costs, 0.6)
        assert predict(out, rows, "--sets").label_set.notna().all()
    farpoint("train", saved(loans(500, 2)), "--init", model, "--steps", 10, "--out", out)
    assert "review" in predict(out, rows)


def test_a_class_may_hold_commas_and_equals_signs(train, saved, predict):
    rows = loans(600, 0).replace({"bad": "<=50K", "good": "50K, or more"})
    model = train(saved(rows), "y")
    assert set(predict(model, rows, "--costs", "<=50K=1e9,50K, or more=2").decision) == {"<=50K"}


def test_the_outputs_are_no_inputs_of_a_later_model(farpoint, lender, saved, tmp_path):
    flags = ("--keep", "all", "--sets", "--why", 1, "--review-cost", 0.3)
    farpoint("predict", lender, saved(loans(300, 1)), *flags, "--out", tmp_path / "answers.csv")
    farpoint("train", tmp_path / "answers.csv", "--out", tmp_path / "guard")
    shown = json.loads(farpoint("inspect", tmp_path / "guard", "--json").stdout)
    assert [feature["name"] for feature in shown["features"]] == ["a", "b", "y"]


def test_reasons_are_for_the_rarer_or_the_costlier_class(predict, lender):
    rows = loans(200, 1)
    for flags, label, sign in (((), "bad", 1), (("--costs", "good=2"), "good", -1)):
        answers = predict(lender, rows, "--why", 1, *flags)
        assert set(answers.why_class) == {label}
        total = answers.why_base + answers.why_effect_1 + answers.why_rest
        assert list(total) == pytest.approx(list(answers[f"prob_{label}"]))
        assert (sign * answers.why_effect_1[rows.a > 1] > 0).all()


@pytest.mark.parametrize(
    ("classes", "flags", "status", "cause"),
    [
        (False, "--quantiles 90", 1, "between 0 and 1"),
        (False, "--quantiles 0.1,0.10", 1, "0.1 twice"),
        (False, "--quantiles median", 2, "not a number"),
        (False, "--above nan", 1, "finite"),
        (False, "--above " + ",".join(map(str, range(101))), 1, "at most 100"),
        (False, "--sets", 1, "predicts classes"),
        (False, "--review-cost 1", 1, "predicts classes"),
        (True, "--above 1", 1, "predicts a number"),
        (True, "--costs bda=15", 1, 'the classes are "bad" and "good"'),
        (True, "--costs 15", 2, "as in bad=15"),
        (True, "--costs bad=1,5", 2, "as in bad=15"),
        (True, "--costs bad=1,BAD=2", 1, "twice"),
        (True, "--costs bad=-1", 1, "from 0"),
        (True, "--review-cost nan", 1, "from 0"),
    ],
)
def test_mistakes_are_named(farpoint, numeric, lender, classes, flags, status, cause):
    model = lender if classes else numeric
    result = farpoint("predict", model, "-", *flags.split(), input="a,b\n0,0\n", status=status)
    assert cause in result.stderr
    assert result.stdout == ""


def test_sets_need_labelled_calibration(farpoint, train, history):
    model = train(history, "y", "--holdout", 0)
    assert "calibrate" in farpoint("predict", model, history, "--sets", status=1).stderr


def test_the_scores_are_those_of_scikit_learn(farpoint, predict, lender, train, paints, saved):
    rows, flags = loans(3000, 1), (*COSTS, "--review-cost", 0.6)
    scores = json.loads(farpoint("evaluate", lender, saved(rows), *flags, "--json").stdout)
    answers, bad = predict(lender, rows, *flags), rows.y == "bad"
    cost = np.where(answers.decision == rows.y, 0, np.where(bad, 15, 1))
    expected = {
        "precision": metrics.precision_score(bad, answers.decision == "bad"),
        "recall": metrics.recall_score(bad, answers.decision == "bad"),
        "average_precision": metrics.average_precision_score(bad, answers.prob_bad),
        "cost": cost.mean(),
        "cost_with_review": np.where(answers.review, 0.6, cost).mean(),
        "review_rate": answers.review.mean(),
        "expected_cost": answers.expected_cost.mean(),
        "expected_accuracy": answers[["prob_bad", "prob_good"]].max(axis=1).mean(),
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    assert scores["positive_class"] == "bad"

    model, rows = train(paints, "colour", name="paint"), pd.read_csv(paints)
    scores = json.loads(farpoint("evaluate", model, paints, "--json").stdout)
    mean = metrics.precision_recall_fscore_support(
        rows.colour, predict(model, rows).predicted_label, average="macro"
    )
    assert (scores["precision"], scores["recall"]) == pytest.approx(mean[:2])
    assert "cost" not in scores


WAYS = {
    "numeric": (
        {"quantiles": [0.1, 0.9], "above": [1]},
        {"quantiles": "0.1,0.9", "above": 1},
        ["quantile_0.1", "quantile_0.9", "prob_above_1"],
    ),
    "lender": (
        {"sets": True, "costs": {"bad": 15}, "review_cost": 0.6},
        {"sets": True, "costs": "bad=15", "review_cost": 0.6},
        ["label_set", "decision", "expected_cost", "review"],
    ),
}


@pytest.mark.parametrize("kind", WAYS)
def test_every_way_in_gives_the_same_answers(request, predict, serve, kind):
    model, rows = request.getfixturevalue(kind), heights(40, 1)[["a", "b"]]
    options, parameters, names = WAYS[kind]
    flags = [
        f"--{k.replace('_', '-')}" + ("" if v is True else f"={v}") for k, v in parameters.items()
    ]
    local = predict(model, rows, *flags)
    assert list(local)[-len(names) :] == names
    server, matrix = serve(model, http=True), rows.to_numpy().tolist()

    tensor = {"name": "input", "datatype": "FP64", "shape": [40, 2], "data": matrix}
    tensors = server.http("/v2/models/model/infer", {"inputs": [tensor], "parameters": parameters})[
        1
    ]
    with package.Client(server.address) as client:
        tables = [
            predict("model", rows, *flags, "--server", server.address),
            package.load(model).predict(rows, **options),
            client.predict("model", rows, **options),
            pd.DataFrame(
                server.http("/v1/models/model:predict", {"rows": matrix, **options})[1][
                    "predictions"
                ]
            ),
            pd.DataFrame({output["name"]: output["data"] for output in tensors["outputs"]}),
        ]
    for table in tables:
        assert table[names].to_dict("list") == local[names].to_dict("list")

    asked = pb.PredictRequest(
        model="model", rows=[pb.Row(values=row) for row in [*matrix, [0]]], **options
    )
    with grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]) as channel:
        reply = channel.unary_unary("/farpoint.v1.PredictionService/Predict")(
            asked.SerializeToString()
        )
    *messages, failed = pb.PredictResponse.FromString(reply).predictions
    assert [
        [*m.quantiles, *m.prob_above]
        or [";".join(m.label_set), m.decision, m.expected_cost, m.review]
        for m in messages
    ] == local[names].to_numpy().tolist()
    assert failed.review == (kind == "lender")


def test_a_request_with_a_wrong_option_is_told(serve, lender):
    server = serve(lender, http=True)
    for options, cause in [
        ({"costs": {"bad": "dear"}}, '"costs"'),
        ({"costs": {"worse": 2}}, "the classes are"),
        ({"costs": [15]}, '"costs"'),
        ({"quantiles": ["x"]}, '"quantiles"'),
        ({"quantiles": "0.1;0.9"}, '"quantiles"'),
    ]:
        status, reply = server.http("/v1/models/model:predict", {"rows": [[0, 0]], **options})
        assert status == 400
        assert cause in reply["error"]


def test_python_stores_and_scores_costs():
    rows = loans(1500, 0).assign(y=lambda rows: rows.y == "bad")
    model = package.train(rows, "y", costs={True: 15}, steps=50, inducing=8)
    later = loans(500, 1).assign(y=lambda rows: rows.y == "bad")
    assert "decision" in model.predict(later)
    assert model.evaluate(later)["recall"] > model.evaluate(later, costs={True: 1})["recall"]
    assert "review" in model.calibrate(later, review_cost=0.5).predict(later)
