"""farpoint report, as Chromium draws it. Its numbers are checked against NumPy and pandas."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from browser import Browser
from harness import ROOT
from shoppers import fit, shoppers, total_variation

TRAINING = shoppers(4000, 0)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("browser")) as browser:
        yield browser


@pytest.fixture(scope="module")
def shop(farpoint, tmp_path_factory):
    return fit(farpoint, tmp_path_factory.mktemp("model"), TRAINING, "--target", "worth")


@pytest.fixture
def draw(farpoint, browser, tmp_path):
    """draw(*arguments) opens the report, and gives its text. A DataFrame becomes a file."""

    def saved(i, argument):
        if not isinstance(argument, pd.DataFrame):
            return argument
        argument.to_csv(tmp_path / f"rows{i}.csv", index=False)
        return tmp_path / f"rows{i}.csv"

    def draw(*arguments, width=1280):
        page = tmp_path / "report.html"
        farpoint("report", *(saved(*pair) for pair in enumerate(arguments)), "--out", page)
        browser.open(page.as_uri(), width)
        assert browser.errors == []
        assert browser.run("document.body.dataset.drawn") == "true"
        text = browser.run("document.querySelector('main').innerText")
        assert not re.search("NaN|undefined|null", text)
        return text

    return draw


@pytest.fixture
def predict(farpoint):
    def predict(model, rows):
        table = farpoint("predict", model, "-", input=rows.to_csv(index=False)).stdout
        return pd.read_csv(io.StringIO(table))

    return predict


def tile(browser, title):
    return float(browser.card(title, "node.querySelector('strong').innerText").rstrip("%"))


def chart(browser, title):
    """The labels of a card's chart, and the values of each of its series."""
    data = "Chart.getChart(node.querySelector('canvas')).data"
    return browser.card(title, f"[{data}.labels, ...{data}.datasets.map(set => set.data)]")


def test_regression(draw, browser, train, paints, odd_paints):
    text = draw(train(paints, "cost", name="paint"), paints, "--ood", odd_paints)
    assert {
        "Predicted against actual cost",
        "The variance split",
        "Non-parametric variance by layer",
        "Distributional entropy",
        "p-values",
        "ROC for odd.csv",
        "Feature relevance",
        "Training",
    } <= set(browser.each("canvas[width]", "node.ariaLabel"))
    assert "size = " in text


def test_the_scores(draw, browser, predict, shop):
    rows = shoppers(1000, 1)
    text = draw(shop, rows)
    answers = predict(shop, rows)
    rmse = np.sqrt(((answers["mean"] - rows.worth) ** 2).mean())
    assert tile(browser, "RMSE") == pytest.approx(rmse, rel=1e-3)
    covered = rows.worth.between(answers.lower, answers.upper).mean()
    assert tile(browser, "Coverage") == pytest.approx(100 * covered)
    assert tile(browser, "Flagged") == pytest.approx(100 * answers.is_ood.mean())
    assert "No drift from the training rows" in text
    assert browser.each(".alarm, .warning") == []


def test_drift_is_shown_before_and_after_and_along_the_file(draw, browser, shop):
    rows = pd.concat([shoppers(600, 1), shoppers(400, 2, plans=(0, 0, 1))], ignore_index=True)
    draw(shop, rows)
    name, distance, _, change = browser.table("These rows differ from the training rows")[1]
    assert (name, distance) == ("plan", f"{total_variation(TRAINING.plan, rows.plan):.2f}")
    assert change.startswith("biennial in ")
    labels, before, after = chart(browser, "plan, before and after")
    assert before == pytest.approx([(TRAINING.plan == label).mean() for label in labels])
    assert after == pytest.approx([(rows.plan == label).mean() for label in labels])
    labels, _, drifted = chart(browser, "Verdicts along the file")
    assert labels == [f"from row {first}" for first in range(1, 1000, 200)]
    assert drifted == [None] * 3 + [pytest.approx((TRAINING.plan != "biennial").mean())] * 2

    draw(shop, rows.assign(site=["north"] * 600 + ["south"] * 400), "--by", "site", "--ood", rows)
    assert browser.table("Verdicts by site")[1:] == [["south", "400", "plan: now always biennial"]]


def test_a_guard_with_times_gets_a_verdict_for_each_day(draw, browser, farpoint, tmp_path):
    def log(rows, seed, start):
        return shoppers(rows, seed).assign(at=pd.date_range(start, periods=rows, freq="6min"))

    log(4000, 0, "2024-01-01").to_csv(tmp_path / "log.csv", index=False)
    farpoint("train", tmp_path / "log.csv", "--out", tmp_path / "guard")
    later = log(1200, 1, "2024-03-01")
    later.loc[480:719, "months"] = 1
    assert "A guard, trained on" in draw(tmp_path / "guard", later)
    assert [row[0] for row in browser.table("Verdicts by at:day")[1:]] == ["2024-03-03"]


def test_a_guard_of_two_inputs_gets_a_map(draw, farpoint, paints, odd_paints, tmp_path):
    farpoint("train", paints, "--features", "size,depth", "--out", tmp_path / "guard")
    assert "Where a row would be flagged" in draw(tmp_path / "guard", paints, "--ood", odd_paints)


def test_the_training_rows_are_warned_of(draw, browser, farpoint, shop):
    draw(shop, TRAINING[:2000])
    assert "look like the training rows" in browser.each(".warning")[0]
    for rows, warned in ((TRAINING[:2000], True), (shoppers(2000, 1), False)):
        said = farpoint("evaluate", shop, "-", input=rows.to_csv(index=False)).stderr
        assert ("look like the training rows" in said) == warned


def test_each_score_says_what_it_rests_on(draw, browser, shop, train, paints):
    rows = shoppers(4640, 1)
    unreadable = rows[:100].assign(fee=rows.fee.mask(rows.index < 30, "free"))
    draw(shop, rows.assign(worth=rows.worth[:47]), "--ood", unreadable)
    assert "on 47 of 4,640 rows" in browser.card("RMSE")
    assert "47 rows, each" in browser.card("Predicted against actual worth")
    assert browser.table("Does the flag foretell errors?")[2][:2] == ["With a target", "47"]
    assert "leaves out 30 bad rows" in browser.card("ROC for rows3.csv")

    rows = pd.read_csv(paints)[:200]
    rows.loc[:19, "colour"] = "mauve"
    assert "does not know the class of 20 rows" in draw(train(paints, "colour"), rows)
    assert "on 180 of 200 rows" in browser.card("Log-likelihood")


def test_low_coverage_is_marked(draw, browser, shop):
    rows = shoppers(500, 1)
    draw(shop, rows.assign(worth=rows.worth + 15))
    assert browser.each(".tile.alarm h3") == ["Coverage"]


def test_unfamiliar_rows_show_their_values_even_on_a_phone(draw, browser, shop):
    rows = shoppers(300, 1).assign(fee=70)
    rows["paid"] = rows.months * 70
    rows.loc[0, "plan"], rows.loc[1, "since"] = "Voucher", 1066
    text = draw(shop, rows, width=320)
    assert "plan = Voucher (new)" in text
    assert "since = 1066 (1980 to 2019)" in text
    assert not browser.scrolls_sideways()
    assert max(browser.each(".reason", "node.getBoundingClientRect().right")) < 320


def test_what_training_chose_is_listed(draw, browser, farpoint, train, sensors):
    model = train(sensors("--rows", 1000), "power_kw", "--transform", "log")
    choices = json.loads(farpoint("inspect", model, "--json").stdout)["choices"]
    draw(model, sensors("--rows", 300, "--seed", 1))
    assert browser.each("li") == choices != []


def test_a_model_without_a_profile_says_so(draw):
    old = ROOT / "tests/released/1"
    assert "has no profile" in draw(old / "ddgp.farpoint", old / "new.csv")


def test_one_input_without_targets_or_calibration(draw, train, paints, odd_paints):
    text = draw(train(paints, "cost", "--features", "size", "--holdout", 0), odd_paints)
    assert "Mean of cost" in text
    assert "p-values" not in text


def test_names_from_the_data_stay_text(draw, browser, train, paints, tmp_path):
    markup = "</script><!--<img src=x onerror=document.body.remove()>"
    data = tmp_path / "marked.csv"
    data.write_text(paints.read_text().replace("red", markup).replace("size", markup))
    rows = pd.read_csv(data)
    rows[markup] += 1
    text = draw(train(data, "colour", "--ignore", "cost"), rows, "--by", "colour")
    assert f"{markup}, before and after" in text
    assert browser.each("img") == []
    assert {"Confusion", "Reliability", "Predicted class", "The flag"} <= set(browser.each("h3"))


def test_images(draw, browser, bar_model, bars):
    assert re.search(r"\d{3}\.png", draw(bar_model, bars))
    assert browser.each("img", "node.naturalWidth") == [12] * 10


def test_it_compares_with_an_older_model(draw, farpoint, shop, tmp_path):
    blind = fit(farpoint, tmp_path, TRAINING, "--target", "worth", "--ignore", "fee,paid")
    text = draw(blind, shoppers(1000, 1), "--against", shop)
    assert "This model is worse" in text
    assert "lost inputs" in text
