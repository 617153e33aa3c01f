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
    name, distance, _, change = browser.table("All rows together")[1]
    assert (name, distance) == ("plan", f"{total_variation(TRAINING.plan, rows.plan):.2f}")
    assert change.startswith("biennial in ")
    labels, before, after = chart(browser, "plan, before and after")
    assert before == pytest.approx([(TRAINING.plan == label).mean() for label in labels])
    assert after == [label == "biennial" for label in labels]
    labels, _, drifted = chart(browser, "Verdicts along the file")
    assert labels == [f"from row {first}" for first in range(1, 1000, 200)]
    assert [size is not None and size >= 1 for size in drifted] == [False] * 3 + [True] * 2
    assert browser.each(".conclusion h2")[0] == "Drift in 2 of 5 parts, since row 601"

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
    assert "includes 30 bad rows" in browser.card("ROC for rows3.csv")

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
    assert "since = 1066 (outside 1980 to 2019)" in text
    assert not browser.scrolls_sideways()
    assert max(browser.each(".reason", "node.getBoundingClientRect().right")) < 320


def test_what_training_chose_is_listed(draw, browser, farpoint, train, sensors):
    model = train(sensors("--rows", 1000), "power_kw", "--transform", "log")
    choices = json.loads(farpoint("inspect", model, "--json").stdout)["choices"]
    draw(model, sensors("--rows", 300, "--seed", 1))
    assert browser.each(".card li") == choices != []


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


def test_late_drift_leads_the_page_with_its_columns(draw, browser, shop):
    weeks = [shoppers(200, seed) for seed in range(1, 25)]
    for week in weeks[-2:]:
        week["plan"], week["since"] = "yearly", 2019
    rows = pd.concat(weeks).assign(
        date=pd.date_range("2024-01-01", periods=24, freq="7D").repeat(200).astype(str)
    )
    rows.iloc[0, -1] = "2024-02-31"
    text = draw(shop, rows, "--by", "date:week")
    assert "No drift" not in text
    heading, *columns = browser.each(".conclusion")[0].splitlines()
    assert heading == "Drift in 2 of 25 weeks, since 2024-06-03"
    assert sorted(line.split(":")[0] for line in columns) == [
        "plan, since 2024-06-03",
        "since, since 2024-06-03",
    ]
    labels, _, after = chart(browser, "plan, before and after")
    assert after == [label == "yearly" for label in labels]

    draw(shop, rows[1:].assign(plan="yearly", since=2019), "--by", "date:week")
    listed = browser.table("Verdicts by date:week")[1:]
    assert [row[0] for row in listed] == sorted(set(rows.date[1:]), reverse=True)
    assert all("plan: " in row[2] and "since: " in row[2] for row in listed)
    draw(shop, rows[1:], "--by", "date:year")


def test_a_random_split_of_seasons_is_no_drift(draw, farpoint, tmp_path):
    at = pd.date_range("2023-01-01", periods=8000, freq="1h")
    rows = shoppers(8000, 0).assign(at=at, month=at.month).sample(frac=1, random_state=0)
    rows[:4000].to_csv(tmp_path / "log.csv", index=False)
    farpoint("train", tmp_path / "log.csv", "--out", tmp_path / "guard")
    assert "No drift from the training rows" in draw(
        tmp_path / "guard", rows[4000:].sort_values("at")
    )


def test_a_guard_leads_with_its_catch_and_its_causes(draw, browser, farpoint, tmp_path):
    guard, faults = fit(farpoint, tmp_path, TRAINING), shoppers(200, 2).astype({"months": object})
    faults.loc[:79, "paid"] *= 100
    faults.loc[80:119, "months"] = ["", "ERR"] * 20
    faults.loc[120:139, "plan"] = "voucher"
    draw(guard, shoppers(500, 1), "--ood", faults)
    answers = farpoint("predict", guard, "-", input=faults.to_csv(index=False)).stdout
    caught = pd.read_csv(io.StringIO(answers)).is_ood.mean()
    assert browser.each(".conclusion h2")[0] == f"Caught {100 * caught:g}% of rows3.csv"
    causes = [(name, int(rows)) for name, rows, _ in browser.table("Causes in rows3.csv")[1:4]]
    assert causes == [
        ("paid", pytest.approx(80, abs=3)),
        ("months, missing or unreadable", 40),
        ("plan", pytest.approx(20, abs=3)),
    ]
    examples = [row[-1] for row in browser.table("rows3.csv")[1:4]]
    assert [
        name in text for name, text in zip(("paid", "months", "plan"), examples, strict=True)
    ] == [True] * 3
    assert all(
        int(row[0].removeprefix("line ")) > 141 for row in browser.table("Missed in rows3.csv")[1:]
    )


@pytest.mark.parametrize("reading", ["", "ERR"])
def test_a_dead_sensor_is_caught(draw, browser, shop, reading):
    draw(shop, shoppers(300, 1), "--ood", shoppers(100, 2).assign(fee=reading))
    assert browser.each(".conclusion h2")[0] == "Caught 100% of rows3.csv"


def test_gaps_give_one_flagged_figure(draw, browser, farpoint, shop):
    rows = shoppers(500, 1)
    rows.loc[::5, "fee"] = np.nan
    text = draw(shop, rows)
    scores = json.loads(
        farpoint("evaluate", shop, "-", "--json", input=rows.to_csv(index=False)).stdout
    )
    assert tile(browser, "Flagged") == pytest.approx(100 * scores["flagged_rate"])
    assert float(re.search(r"([\d.]+)% of the rows are flagged", text)[1]) == pytest.approx(
        100 * scores["flagged_rate"], abs=0.51
    )
    assert 0.2 <= scores["flagged_rate"] < 0.23
    assert "No row could be answered" in draw(shop, rows.assign(fee=np.nan))


def test_a_broken_relation_says_what_was_expected(draw, browser, shop, tmp_path):
    rows = shoppers(300, 1)
    rows.loc[7, ["months", "fee", "paid"]] = 60, 70, 300
    shoppers(50, 2).to_csv(tmp_path / "first.csv", index=False)
    draw(shop, tmp_path / "first.csv", rows)
    [[place, *_, blame]] = [
        row
        for row in browser.each("tr", "[...node.cells].map(c => c.innerText)")
        if row[0].endswith("rows2.csv, line 9")
    ]
    assert place.startswith(str(tmp_path))
    name, expected = re.match(
        r"(\w+) = \S+ \(odd with the other values, which suggest ([\d.]+)\)", blame
    ).groups()
    assert float(expected) == pytest.approx({"paid": 60 * 70, "months": 300 / 70}[name], rel=0.5)


def test_the_map_of_whole_numbers_is_not_flagged_everywhere(draw, browser, farpoint, tmp_path):
    def counts(seed):
        return pd.DataFrame(
            np.random.default_rng(seed).integers(0, 12, (1500, 2)), columns=["a", "b"]
        )

    counts(0).to_csv(tmp_path / "counts.csv", index=False)
    farpoint("train", tmp_path / "counts.csv", "--out", tmp_path / "guard")
    draw(tmp_path / "guard", counts(1))
    flagged = np.reshape(browser.run("data.map.flagged"), (96, 96))
    assert flagged[24:72, 24:72].mean() < 0.1
    assert flagged[0].all()


@pytest.mark.parametrize(("classes", "width"), [(5, 1440), (5, 700), (30, 700)])
def test_the_confusion_table_is_whole(draw, browser, train, tmp_path, classes, width):
    rows = shoppers(900, 0)
    rows["worth"] = [f"Uncategorisable_{k}" for k in pd.qcut(rows.worth, classes, labels=False)]
    rows.to_csv(tmp_path / "classes.csv", index=False)
    draw(train(tmp_path / "classes.csv", "worth", "--steps", 20), rows, width=width)
    for media in ("print", ""):
        browser.call("Emulation.setEmulatedMedia", media=media)
        right = "node.querySelector('tr > :last-child').getBoundingClientRect().right"
        assert browser.card("Confusion", f"{right} <= node.getBoundingClientRect().right")


def test_cost_and_recall_follow_the_threshold(draw, browser, predict, train, tmp_path):
    def graded(count, seed):
        rows = shoppers(count, seed).drop(columns=["paid", "fee"])
        return rows.assign(worth=np.where(rows.worth > 135, "bad", "good"))

    graded(2000, 0).to_csv(tmp_path / "graded.csv", index=False)
    model, rows = train(tmp_path / "graded.csv", "worth", "--costs", "bad=9"), graded(600, 1)
    draw(model, rows)
    title, chance, bad = (
        "Cost and recall against the threshold",
        predict(model, rows).prob_bad,
        rows.worth == "bad",
    )
    assert "decides at 10%" in browser.card(title)
    _, costs, recalls, *_ = chart(browser, title)
    for cost, recall in list(zip(costs, recalls, strict=True))[::25]:
        called = chance >= cost["x"] * (1 - 1e-9)
        assert cost["y"] == pytest.approx((9 * (bad & ~called) + (~bad & called)).mean())
        assert recall["y"] == pytest.approx(called[bad].mean())
    cost = (9 * (bad & (chance < 0.1)) + (~bad & (chance >= 0.1))).mean()
    assert tile(browser, "Cost") == pytest.approx(cost, rel=1e-3)
    assert min(point["rows"] for point in chart(browser, "Reliability")[1]) >= 20
