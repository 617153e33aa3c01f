"""`farpoint train` and `farpoint compare`, as a user runs them."""

import datetime
import json
import math
import os
import re
import resource
import signal
import statistics
import subprocess

import pytest
from harness import csv_rows, run, wait_for

SMALL = ("--target", "power_kw", "--inducing", 12)


@pytest.fixture
def table(sensors):
    return sensors("--rows", 400)


def test_the_summary_names_the_fit_the_scores_and_the_rate(farpoint, table, tmp_path):
    done = farpoint("train", table, *SMALL, "--steps", 100, "--out", tmp_path / "m")
    assert "chose regression" in done.stderr
    assert "raised the false-alarm rate" in done.stderr
    for part in ("2 layers (ddgp)", "340 rows", "typical error", "1.64%, calibrated on 60 rows"):
        assert part in done.stdout


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--family", "forest"], 2, "one of ddgp"),
        (["--family", "svgp", "--layers", 3], 2, "svgp has 1 layer"),
        (["--holdout", 15], 2, "--holdout"),
        (["--steps", 0], 2, "--steps"),
        (["--family", "dcgp"], 1, "for images"),
        (["--false-alarm-rate", 0.001], 1, "at least 999 calibration rows"),
        (["--ignore", "nothing"], 1, '"nothing"'),
        (["--learning-rate", 1e30], 1, "diverged"),
    ],
)
def test_a_failed_run_says_why_and_leaves_the_old_file(
    farpoint, table, tmp_path, flags, status, message
):
    (out := tmp_path / "m").write_text("last month's")
    assert message in farpoint("train", table, *SMALL, "--out", out, *flags, status=status).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["last month's"]


def test_the_data_is_never_overwritten(farpoint, table, tmp_path):
    (data := tmp_path / "rows.csv").write_text(table.read_text())
    farpoint("train", data, *SMALL, "--out", data, status=1)
    farpoint("train", data, *SMALL, "--out", tmp_path / "m", "--checkpoint", data, status=1)
    assert data.read_text() == table.read_text()


def test_a_killed_run_leaves_the_old_file_and_resumes_to_the_same_bytes(
    program, farpoint, spawn, table, tmp_path
):
    out, unbroken, checkpoint = tmp_path / "m", tmp_path / "unbroken", tmp_path / "checkpoint"
    out.write_text("last month's")
    command = ("train", table, *SMALL, "--steps", 4000, "--threads", 1)
    killed = spawn(program, *command, "--out", out, "--checkpoint", checkpoint)
    wait_for(checkpoint.exists, "the first checkpoint")
    killed.process.kill()
    assert killed.process.wait() == -signal.SIGKILL
    assert out.read_text() == "last month's"
    assert "resuming" in farpoint(*command, "--out", out, "--checkpoint", checkpoint).stderr
    farpoint(*command, "--out", unbroken)
    assert out.read_bytes() == unbroken.read_bytes()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_the_best_model_so_far(program, farpoint, spawn, table, tmp_path, stop):
    out, checkpoint = tmp_path / "m", tmp_path / "checkpoint"
    run = spawn(
        program, "train", table, *SMALL, "--steps", 10**7, "--out", out, "--checkpoint", checkpoint
    )
    wait_for(checkpoint.exists, "the first checkpoint")
    run.process.send_signal(stop)
    assert run.process.wait() == 0
    assert "saving the best model so far" in run.log
    assert csv_rows(farpoint("predict", out, table).stdout)[0]["is_ood"] in ("true", "false")


def test_calibration_rows_can_come_from_another_file(farpoint, train, table, sensors):
    model = train(table, "power_kw", "--holdout", 0, "--calibration", sensors("--rows", 250))
    summary = json.loads(farpoint("inspect", model, "--json").stdout)
    assert (summary["training_rows"], summary["calibration_rows"]) == (400, 250)


def test_a_reader_that_has_gone_costs_no_model(program, table, tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    command = [str(word) for word in (program, "train", table, *SMALL, "--steps", 60)]
    subprocess.run([*command, "--out", tmp_path / "m"], stdout=writing, stderr=writing)
    os.close(writing)
    assert (tmp_path / "m").exists()


def test_a_model_too_large_for_memory_is_refused_with_its_need(farpoint, sensors, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))

    flags = ("--target", "power_kw", "--inducing", 2048, "--width", 5, "--layers", 4)
    table = sensors("--rows", 4000)
    done = farpoint("train", table, *flags, "--out", tmp_path / "m", status=1, preexec_fn=limit)
    assert re.search(r"needs about \d+\.\d GB of memory, and there is 3\.2 GB", done.stderr)


@pytest.mark.parametrize("rate", [1, 10])
def test_a_wild_learning_rate_recovers_or_is_named(farpoint, table, tmp_path, rate):
    flags = ("--plain", "--steps", 300, "--learning-rate", rate, "--out", tmp_path / "m")
    done = farpoint("train", table, *SMALL, *flags, status=None)
    if "--learning-rate" not in done.stderr:
        targets = [float(row["power_kw"]) for row in csv_rows(table.read_text())]
        scores = json.loads(farpoint("evaluate", tmp_path / "m", table, "--json").stdout)
        assert scores["rmse"] < 0.9 * statistics.stdev(targets)


def test_init_goes_on_from_an_older_model_and_inherits_its_flags(farpoint, train, table, tmp_path):
    flags = ("--plain", "--false-alarm-rate", 0.1, "--ood-score", "entropy")
    older, out = train(table, "power_kw", *flags), tmp_path / "m"

    def error(*flags):
        farpoint("train", table, "--steps", 1, "--out", out, *flags)
        return json.loads(farpoint("evaluate", out, table, "--json").stdout)["rmse"]

    assert error(*SMALL, "--plain") > 1.5 * error("--init", older)
    summary = json.loads(farpoint("inspect", out, "--json").stdout)
    assert (summary["false_alarm_rate"], summary["ood_score"]) == (0.1, "entropy")


def test_train_says_what_became_of_each_column_and_what_it_chose(farpoint, tmp_path):
    lines = ["name,when,size,shop,price"]
    for i in range(600):
        size = math.exp(3 * (i * 37 % 600 / 600) ** 3)
        when = datetime.datetime(2024, 1, 1) + datetime.timedelta(hours=7 * i)
        lines.append(f"order-{i}x,{when},{size},{'ABC'[i % 3]},{size**2 * (1 + i % 7 / 10)}")
    (table := tmp_path / "orders.csv").write_text("\n".join(lines))
    flags = ("--target", "price", "--steps", 60, "--inducing", 8, "--out", tmp_path / "m")
    said = farpoint("train", table, *flags).stdout
    for line in (
        r"name +left out .*identifier; to use it, name it in --features$",
        r"when +timestamp .*trend, time of day, day of the week$",
        r"size +number .*warped",
        r"shop +category",
        r"transform +log, never below 0 \(fits [\d.]+ times as well\)$",
    ):
        assert re.search(f"^{line}", said, re.M), said
    assert re.search(r"chosen +transform: log", farpoint("inspect", tmp_path / "m").stdout)


def test_compare_prints_a_row_for_each_family(farpoint, table):
    flags = ("--family", "svgp,dvmgp", "--folds", 2, "--steps", 50)
    header, *rows = farpoint("compare", table, *SMALL, *flags).stdout.splitlines()
    assert {"log_likelihood", "rmse", "training_seconds"} <= set(header.split())
    assert [row.split()[0] for row in rows] == ["svgp", "dvmgp"]
    folds = json.loads(farpoint("compare", table, *SMALL, *flags, "--json").stdout)["svgp"]
    assert float(rows[0].split()[1]) == pytest.approx(sum(folds["log_likelihood"]) / 2, rel=5e-3)


@pytest.mark.parametrize(
    ("name", "target", "score", "least"),
    [
        ("regression/concrete", "y", "log_likelihood", -3.05),
        ("regression/boston", "y", "log_likelihood", -2.65),
        ("classification/banana", "label", "accuracy", 0.89),
    ],
)
def test_defaults_fit_the_public_tables(farpoint, shared, tmp_path, name, target, score, least):
    folder, model = shared / "data/uci" / name, tmp_path / "m"
    farpoint("train", folder / "train.csv", "--target", target, "--out", model, "--threads", 2)
    assert (
        json.loads(farpoint("evaluate", model, folder / "test.csv", "--json").stdout)[score] > least
    )


def test_a_table_too_large_for_memory_is_refused_at_once_and_can_be_sampled(program, tmp_path):
    table, rows = tmp_path / "large.csv", [f"{i % 97},{i % 89},{i % 83}\n" for i in range(5000)]
    table.write_text("a,b,c\n" + "".join(rows))
    command = [program, "train", table, "--out", tmp_path / "guard"]
    assert "took a sample of 900 of the 5000 rows" in run(*command, "--max-rows", 900).stderr
    with table.open("a") as file:
        file.truncate(10**12)  # It takes no space, and is never reached.
    assert "take a fair sample of it with --max-rows" in run(*command, status=1).stderr


def test_init_inherits_the_decimal_mark_and_notes_no_flag_of_its_own(farpoint, train, tmp_path):
    data, out = tmp_path / "grouped.csv", tmp_path / "again"
    data.write_text("x\ty\n" + "".join(f"5.{i:03}\t{i % 17}\n" for i in range(0, 1000, 5)))
    first = train(data, "y", "--decimal", "comma", "--family", "svgp")
    again = farpoint("train", data, "--init", first, "--steps", 10, "--out", out)
    assert "not apply" not in again.stderr
    assert farpoint("predict", out, data).stdout.count("true") < 20
