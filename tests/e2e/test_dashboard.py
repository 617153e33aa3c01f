"""The console page in Chromium, with a real Prometheus. Each model is sent the same rows again and
again, so the shares that the page should show do not depend on timing."""

import json
import re
import shutil
import signal
import time
import urllib.parse

import pytest
from browser import Browser
from harness import ROOT, csv_rows, free_address, run, wait_for
from shoppers import fit, shoppers, total_variation
from watching import WINDOW, Prometheus, traffic

MODEL = "<img src=x onerror=alert(1)>\"'$&" + "long" * 12
PLAN = "<b>plan\\&amp;$worst"
TRAINING = shoppers(4000, 0).rename(columns={"plan": PLAN})
CHANGED = shoppers(200, 1, plans=(0.9, 0.1, 0)).rename(columns={"plan": PLAN})
CHANGED.loc[:49, "paid"] = -50_000


@pytest.fixture
def browser(tmp_path):
    with Browser(tmp_path / "browser") as browser:
        yield browser
        assert browser.errors == []


def show(browser, page, width=1280, **choices):
    browser.open(f"{page}?{urllib.parse.urlencode(choices)}", width)
    wait_for(lambda: banners(browser), "the page")


def banners(browser):
    return dict(
        browser.each("#alerts div", "[node.querySelector('h3').textContent, node.dataset.tone]")
    )


def figure(browser, title):
    """A tile's text, and whether it is red."""
    script = "[node.querySelector('.figure').textContent, !!node.querySelector('.over')]"
    return tuple(browser.card(title, script))


def legend(browser, title):
    """Each line's latest value, as a number."""
    entries = browser.card(
        title, "[...node.querySelectorAll('.legend span')].map(s => s.textContent)"
    )
    found = (re.fullmatch(r"(.*?) ([\d.]+)%?( \(peak .*\))?", entry) for entry in entries)
    return {match[1]: float(match[2]) for match in found if match}


def ranking(browser, title):
    texts = browser.card(
        title, "[...node.querySelectorAll('.ranking span')].map(s => s.textContent)"
    )
    return dict(zip(texts[::2], texts[1::2], strict=True))


def choose(browser, menu, value):
    browser.run(f"byId('{menu}').value = {json.dumps(value)}")
    browser.run(f"byId('{menu}').dispatchEvent(new Event('change'))")


def until(browser, condition, what):
    """Refreshes sooner than the page would."""

    def check():
        browser.run("if (!window.busy) { busy = true; refresh().then(() => busy = false); }")
        time.sleep(0.5)
        return condition()

    wait_for(check, what)


def test_live_figures_of_several_models_and_then_a_dead_server(
    farpoint, serve, spawn, browser, tmp_path
):
    model = fit(farpoint, tmp_path, TRAINING, "--target", "worth")
    (models := tmp_path / "models").mkdir()
    shutil.copy(model, models / f"{MODEL}.farpoint")
    shutil.copy(ROOT / "tests/released/1/ddgp.farpoint", models / "old.farpoint")
    farpoint("train", tmp_path / "train.csv", "--out", models / "busy.farpoint")
    flags = ("--target", "worth", "--holdout", 0, "--steps", 1, "--inducing", 4)
    farpoint("train", tmp_path / "train.csv", *flags, "--out", models / "raw.farpoint")
    answers = csv_rows(farpoint("predict", model, "-", input=CHANGED.to_csv(index=False)).stdout)
    flagged = sum(row["is_ood"] == "true" for row in answers) / 2
    plain = shoppers(1000, 2).rename(columns={"plan": PLAN})

    server = serve(models)
    prometheus = Prometheus(spawn, tmp_path, server.metrics_address)
    sources = {MODEL: lambda: CHANGED, "busy": lambda: plain, "misspelt": lambda: plain}
    with traffic(server, sources):
        wait_for(lambda: prometheus.query("model_column:farpoint_drift:ratio"), "the first figures")
        time.sleep(1.5 * WINDOW)

        # The busiest model, a guard, is the default. Another's alert names its input, and links.
        show(browser, prometheus.page, minutes="abc")
        until(browser, lambda: any("often for paid" in x for x in banners(browser)), "the alert")
        assert browser.each("select", "node.value") == ["busy@1", "60"]
        assert figure(browser, "Features that drift") == ("0", False)
        assert "is a guard" in browser.card("Variance split")
        for words in (f"The input {PLAN} of {MODEL}@1 is ", "fail, most with NOT_FOUND"):
            until(browser, lambda words=words: words in "".join(banners(browser)), words)
        assert list(ranking(browser, "Failed requests by code")) == [
            "NOT_FOUND, for no known model"
        ]
        assert figure(browser, "Calls for no known model, a second")[1]

        browser.open(browser.each("#alerts a", "node.href")[0])
        until(
            browser, lambda: set(banners(browser)) and figure(browser, "Replicas")[0] == "1", "it"
        )
        assert browser.each("#model", "node.value") == [f"{MODEL}@1"]
        text, red = figure(browser, "Flagged as unfamiliar")
        assert (float(text[:-1]), red) == (pytest.approx(flagged, rel=0.05), True)
        assert figure(browser, "Features that drift") == ("2", True)
        distance = total_variation(TRAINING[PLAN], CHANGED[PLAN])
        assert legend(browser, "Drift by feature")[PLAN] == pytest.approx(distance, abs=0.01)
        gaps = 100 * CHANGED.since.isna().mean()
        assert legend(browser, "Gaps by feature") == {"since": pytest.approx(gaps, rel=0.1)}
        assert legend(browser, "Drift of the predictions")["worth"] > 0
        assert next(iter(ranking(browser, "Features to blame"))) == "paid"
        assert browser.card("The worst feature", "node.querySelector('.body h3').innerText") == PLAN
        monthly = browser.table("The worst feature")[1]
        shares = [100 * (rows[PLAN] == "monthly").mean() for rows in (TRAINING, CHANGED, CHANGED)]
        assert monthly[0] == "monthly"
        assert [float(cell[:-1]) for cell in monthly[1:4]] == pytest.approx(shares, abs=1)
        assert browser.each("img, b") == []
        assert "NaN" not in browser.run("document.querySelector('body').innerText")

        # The reply for one model comes after the next is chosen.
        browser.run("""
            const held = [], quick = fetch;
            window.release = () => held.splice(0).forEach((go) => go());
            window.fetch = (url, ...more) => !url.includes("%22old%22") ? quick(url, ...more)
                : new Promise((go) => held.push(go)).then(() => quick(url));""")
        choose(browser, "model", "old@1")
        assert browser.each(".figure") == []
        choose(browser, "model", f"{MODEL}@1")
        wait_for(lambda: banners(browser), "the later choice")
        for _ in range(10):
            browser.run("release()")
            time.sleep(0.1)
            assert "old@1 has no traffic" not in banners(browser)

        # A link that is shared after a change of range still holds the model.
        show(browser, prometheus.page)
        choose(browser, "minutes", "5")
        assert browser.run("location.search") == "?model=busy%401&minutes=5"
        show(browser, prometheus.page, width=320, model=f"{MODEL}@1")
        assert not browser.scrolls_sideways()
        for name, doubt in {
            "typo@1": {"There is no model typo@1": "red"},
            "raw": {"raw@1 has no calibration": "amber"},
            "old@1": {"old@1 has no traffic": "grey"},
        }.items():
            show(browser, prometheus.page, model=name)
            until(browser, lambda doubt=doubt: doubt.items() <= banners(browser).items(), doubt)
            assert figure(browser, "Flagged as unfamiliar") == ("\N{EN DASH}", False)

    show(browser, prometheus.page, model="busy@1")
    server.process.kill()
    wait_for(lambda: not prometheus.query("farpoint_model_info"), "a scrape that fails")
    until(browser, lambda: banners(browser).get("No replica serves busy@1") == "red", "the banner")
    until(browser, lambda: figure(browser, "Replicas") == ("0", True), "no replicas")
    assert browser.each(".tiles .card:not(.stale) p") == ["Replicas"]


@pytest.fixture
def past(spawn, tmp_path):
    """A Prometheus that holds one week, with a ten-minute incident three days ago."""
    now, lines = int(time.time()), []
    incident = now - 3 * 86400

    def add(name, value, labels=""):
        times = [*range(incident - 3600, incident + 3600, 60), *range(now - 600, now, 60)]
        lines.extend(f'{name}{{model="m",version="1"{labels}}} {value(t)} {t}' for t in times)

    def during(t):
        return min(max(t - incident, 0), 600)

    add("farpoint_calibration_rows", lambda t: 500)
    add("farpoint_model_info", lambda t: 1)
    add("model:farpoint_rows:rate", lambda t: 10)
    add("model:farpoint_ood_rows:ratio", lambda t: 0.8 if 0 < during(t) < 600 else 0.01)
    add("model:farpoint_distributional_entropy:p50", lambda t: "NaN" if 0 < during(t) < 600 else 2)
    add("model:farpoint_distributional_entropy:p95", lambda t: "NaN")
    add("farpoint_ood_features_total", lambda t: 1000 + 9 * during(t), ',feature="culprit"')
    add(
        "farpoint_ood_features_total",
        lambda t: 1000 + max(t - now + 660, 0),
        ',feature="bystander"',
    )
    (tmp_path / "week.txt").write_text("\n".join([*lines, "# EOF\n"]))
    backfill = ("promtool", "tsdb", "create-blocks-from", "openmetrics")
    run(*backfill, tmp_path / "week.txt", tmp_path / "data")
    return Prometheus(spawn, tmp_path, free_address())


def test_an_earlier_incident_shows_over_a_week(past, browser):
    show(browser, past.page, minutes=10080)
    assert "(peak 80%)" in browser.card("Flagged rows")
    assert ranking(browser, "Features to blame") == {"culprit": "90%", "bystander": "10%"}
    assert legend(browser, "Distributional entropy") == {"median": 2}
    assert "NaN" not in "".join(browser.each("svg path", "node.getAttribute('d')"))
    assert re.search(r"[A-Z][a-z]{2} \d+", browser.card("Flagged rows", "node.textContent"))
    show(browser, past.page, minutes=60)
    assert browser.card("Flagged rows", "node.querySelector('.legend').innerText") == "flagged 1%"
    assert ranking(browser, "Features to blame") == {"bystander": "100%"}


@pytest.mark.parametrize("fate", [signal.SIGSTOP, signal.SIGKILL])
def test_a_prometheus_that_hangs_or_is_gone_leaves_nothing_fresh(past, browser, fate):
    show(browser, past.page)
    assert browser.each(".card.stale") == []
    past.running.process.send_signal(fate)
    try:
        until(
            browser, lambda: banners(browser) == {"This page is out of date": "red"}, "the banner"
        )
    finally:
        past.running.process.kill()
    assert browser.each(".card:not(.stale)") == []
