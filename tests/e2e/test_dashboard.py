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

from farpoint import Client, InvalidRequestError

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


def worst(browser):
    return browser.card(
        "The worst feature", "[...node.querySelectorAll('.body h3')].map(h => h.innerText)"
    )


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

        # The busiest model, a guard, is the default. Another's alerts share a banner, which links.
        for name in ("FeatureDrift", "UnfamiliarRows", "RequestsFailing"):
            firing = f'ALERTS{{alertname="Farpoint{name}", alertstate="firing"}}'
            wait_for(lambda firing=firing: prometheus.query(firing), name)
        show(browser, prometheus.page, minutes="abc")
        assert browser.each("header select", "node.value") == ["busy", "60"]
        assert figure(browser, "Features that drift") == ("0", False)
        assert "is a guard" in browser.card("Variance split")
        assert "than chance explains" in browser.card("Features to blame")
        gravest, last = banners(browser)
        assert gravest.endswith("fail, most with NOT_FOUND")
        assert re.fullmatch(re.escape(MODEL) + r"@1 has [34] alerts", last)
        assert list(ranking(browser, "Failed requests by code")) == [
            "NOT_FOUND, for no known model"
        ]
        assert figure(browser, "Calls for no known model, a second")[1]

        browser.open(browser.each("#alerts a", "node.href")[0])
        until(
            browser, lambda: set(banners(browser)) and figure(browser, "Replicas")[0] == "1", "it"
        )
        assert browser.each("#model", "node.value") == [f"{MODEL}@1"]
        assert f"2 inputs of {MODEL}@1 differ from their training data" in banners(browser)
        assert any(title.endswith("often for paid") for title in banners(browser))
        text, red = figure(browser, "Flagged as unfamiliar")
        assert (float(text[:-1]), red) == (pytest.approx(flagged, rel=0.05), True)
        assert figure(browser, "Features that drift") == ("2", True)
        severity = total_variation(TRAINING[PLAN], CHANGED[PLAN]) / 0.1
        assert legend(browser, "Drift by feature")[PLAN] == pytest.approx(severity, abs=0.1)
        gaps = 100 * CHANGED.since.isna().mean()
        assert legend(browser, "Gaps by feature") == {"since": pytest.approx(gaps, rel=0.1)}
        assert legend(browser, "Drift of the predictions")["worth"] > 0
        assert next(iter(ranking(browser, "Features to blame"))) == "paid"
        assert worst(browser) == ["paid"]
        assert browser.table("The worst feature")[1][1:3] == ["0%", "25%"]  # Beyond its fence.
        choose(browser, "feature", PLAN)
        until(browser, lambda: worst(browser) == [PLAN], "the other feature")
        monthly = browser.table("The worst feature")[1]
        shares = [100 * (rows[PLAN] == "monthly").mean() for rows in (TRAINING, CHANGED, CHANGED)]
        assert monthly[0] == "monthly"
        assert [float(cell[:-1]) for cell in monthly[1:4]] == pytest.approx(shares, abs=1)
        choose(browser, "feature", "fee")
        until(browser, lambda: worst(browser) == ["fee"], "another feature")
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
        assert browser.run("location.search") == "?model=busy&minutes=5"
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


def test_it_follows_a_release_and_sets_the_versions_side_by_side(
    farpoint, serve, spawn, browser, tmp_path
):
    training, rows = shoppers(2000, 0), shoppers(200, 1)
    doubled = rows.assign(worth=2 * rows.worth)
    files = {"1": fit(farpoint, tmp_path, training, "--target", "worth", name="first")}
    training.assign(worth=2 * training.worth).to_csv(tmp_path / "doubled.csv", index=False)
    files["10"] = tmp_path / "second.farpoint"
    flags = ["--target", "worth", "--steps", 100, "--inducing", 16, "--out", files["10"]]
    farpoint("train", tmp_path / "doubled.csv", *flags)
    text = doubled.to_csv(index=False)
    truth = {
        v: json.loads(
            farpoint("evaluate", file, "-", "--json", "--trust-labels", input=text).stdout
        )
        for v, file in files.items()
    }

    def install(name, source):
        (tmp_path / "models" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, tmp_path / "next")
        (tmp_path / "next").rename(tmp_path / "models" / name)

    def shows(words, tone):
        until(
            browser,
            lambda: any(words in x and t == tone for x, t in banners(browser).items()),
            words,
        )

    install("idle.farpoint", files["1"])
    install("shop/1/model.farpoint", files["1"])
    (default := tmp_path / "models/shop/default_version").write_text("1")
    server = serve(tmp_path / "models", "--poll-interval", 0.05)
    prometheus = Prometheus(spawn, tmp_path, server.metrics_address)
    show(browser, prometheus.page, minutes=5)
    shows("idle@1 has no traffic", "grey")
    with Client(server.address) as client, traffic(server, {"shop": lambda: rows}) as sources:
        until(browser, lambda: "model=shop" in browser.run("location.search"), "the busy model")

        # A version is staged while the menu has the focus, and a broken one beside it.
        browser.run("byId('model').focus()")
        install("shop/10/model.farpoint", files["10"])
        install("shop/2/model.farpoint", tmp_path / "doubled.csv")
        until(browser, lambda: "shop@10" in browser.each("#model option"), "the staged version")
        shows("could not load shop@2", "red")
        assert browser.each("#alerts a") == []
        shutil.rmtree(tmp_path / "models/shop/2")
        loaded = browser.each("[data-draw=versions] tr", "[...node.cells].map(c => c.innerText)")
        assert [row[:2] for row in loaded[1:]] == [
            ["idle", "1 (default)"],
            ["shop", "10"],
            ["shop", "1 (default)"],
        ]
        assert re.search(r"\d\d:\d\d", loaded[2][2])

        def rows_and_labels():
            client.feedback("shop", doubled)
            return rows

        sources["shop"] = rows_and_labels
        shows("The error of shop@1 is", "red")
        shows("The 95% intervals of shop@1 hold", "red")
        assert figure(browser, "Error, times the expected")[1]

        # A scrape can fall between two counters of one request, which shows while they are few.
        def agrees():
            errors = legend(browser, "Real and expected error")
            shown, wanted = (
                [errors["real"], errors["forecast"]],
                [truth["1"]["rmse"], errors["expected"]],
            )
            for row in browser.table("Versions side by side")[1:]:
                scores = truth[row[0].split()[0]]
                shown += [float(row[2]), float(row[4][:-1]) / 100]
                wanted += [scores["rmse"], scores["coverage"]]
            return shown == pytest.approx(wanted, rel=0.01)

        until(browser, agrees, "the scores that `evaluate` gives")
        rivals = browser.table("Versions side by side")[1:]
        assert [row[0] for row in rivals] == ["10", "1 (default)"]

        default.write_text("10")
        shows("shop@10 was released at", "blue")
        until(
            browser, lambda: "worth (version 10)" in legend(browser, "Predicted values"), "values"
        )
        assert legend(browser, "Predicted values")["worth (version 10)"] == pytest.approx(
            doubled.worth.mean(), rel=0.05
        )
        assert "worth (version 1)" in browser.card("Predicted values")
        shutil.rmtree(tmp_path / "models/shop/1")
        until(browser, lambda: banners(browser).get("No alerts") == "green", "a quiet page")
        show(browser, prometheus.page, model="shop@1")
        shows("shop@1 has been unloaded", "grey")
        shows("This page is pinned to shop@1", "blue")

        show(browser, prometheus.page, model="shop")
        install("shop/10/model.farpoint", files["1"])
        shows("The model file of shop@10 has changed", "blue")
        until(browser, lambda: "changed" not in "".join(banners(browser)), "the note to go")
        assert prometheus.query('count_over_time(ALERTS{alertname=~".*(Drift|Values)"}[1h])') == []

        sources["shop"] = lambda: rows.assign(fee="unreadable")
        shows("Every row for shop@10 fails", "red")
        assert figure(browser, "Failed rows") == ("100%", True)
        sources.clear()

        def all_requests_fail():
            with pytest.raises(InvalidRequestError):
                client.predict("shop", rows, interval_level=95)
            return figure(browser, "Failed requests") == ("100%", True)

        until(browser, all_requests_fail, "the tile")
        assert banners(browser)["Every request for shop@10 fails"] == "red"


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
    add("model:farpoint_ood_rows:excess", lambda t: 40 if 0 < during(t) < 600 else 0.5)
    for feature, ratio in {
        "earlier": lambda t: 9 if 0 < during(t) < 600 else 0.2,
        "now": lambda t: 2 if t > now - 900 else 0.3,
    }.items():
        add("model_column:farpoint_drift:ratio", ratio, f',feature="{feature}"')
        add("model_bin:farpoint_expected_share:max", lambda t: 1, f',feature="{feature}",bin="a"')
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
    assert worst(browser) == ["now"]
    assert legend(browser, "Distributional entropy") == {"median": 2}
    assert "NaN" not in "".join(browser.each("svg path", "node.getAttribute('d')"))
    assert re.search(r"[A-Z][a-z]{2} \d+", browser.card("Flagged rows", "node.textContent"))
    show(browser, past.page, minutes=60)
    assert browser.card("Flagged rows", "node.querySelector('.legend').innerText") == "flagged 1%"
    assert ranking(browser, "Features to blame") == {}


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
