"""farpoint report, as Chromium draws it."""

import re

import pytest
from harness import render


@pytest.fixture
def draw(farpoint, tmp_path):
    """draw(*arguments) is the report's body after its scripts have run, without them."""

    def draw(*arguments):
        page = tmp_path / "report.html"
        farpoint("report", *arguments, "--out", page)
        dom, messages = render(page.as_uri(), tmp_path / "profile")
        assert messages == []
        assert '<body data-drawn="true">' in dom
        return re.search("<main>.*?</main>", dom, re.DOTALL)[0]

    return draw


def test_regression(draw, train, paints, odd_paints):
    body = draw(train(paints, "cost", name="paint"), paints, "--ood", odd_paints)
    charts = re.findall(r'<canvas[^>]* aria-label="([^"]*)"[^>]* width=', body)
    assert charts == [
        "Predicted against actual cost",
        "The variance split",
        "Non-parametric variance by layer",
        "Distributional entropy",
        "p-values",
        "ROC for odd.csv",
        "Feature relevance",
        "Training",
    ]
    assert "size = <b>" in body


def test_one_input_without_targets_or_calibration(draw, train, paints, odd_paints):
    body = draw(train(paints, "cost", "--features", "size", "--holdout", 0), odd_paints)
    assert "Mean of cost" in body
    assert "p-values" not in body


def test_names_from_the_data_stay_text(draw, train, paints, tmp_path):
    markup = "</script><!--<img src=x onerror=document.body.remove()>"
    data = tmp_path / "marked.csv"
    data.write_text(paints.read_text().replace("red", markup).replace("size", markup))
    body = draw(train(data, "colour", "--ignore", "cost"), data)
    assert "&lt;/script&gt;&lt;!--&lt;img" in body
    assert "<img" not in body
    for heading in ("Confusion", "Reliability", "Predicted class", "The flag"):
        assert f"<h3>{heading}</h3>" in body


def test_images(draw, bar_model, bars):
    body = draw(bar_model, bars)
    assert body.count('<img src="data:image/png;base64,') == 10
    assert re.search(r"<b>\d{3}\.png</b>", body)
