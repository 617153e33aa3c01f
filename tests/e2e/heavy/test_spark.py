"""The manual's Spark jobs, on a standalone master and two workers that have the wheel."""

import io
import json
import os
import re
import signal
import sys
from pathlib import Path

import pandas as pd
import pyspark
import pytest
from deployed import HEAVY, bash, manual
from harness import PATIENCE, run, wait_for

PREDICT, FILTER, DRIFT = manual("Spark")[0].replace("\\\n", "").splitlines()
ROWS = 200_000


@pytest.fixture
def workers(spawn, shell, tool, pump_model, sensors):
    """Starts the cluster, beside the manual's files. Each worker leads a process group."""
    folder = shell["cwd"]
    (folder / "pump.farpoint").symlink_to(pump_model)
    table = pd.read_csv(sensors("--rows", ROWS, "--seed", 1, "--drift-after", ROWS // 2), dtype=str)
    table.loc[::10_000, "flow_m3h"] = "stuck"
    table.to_csv(folder / "pump.csv", index_label="row")
    # As many tasks as a file 200 times as large has by default.
    (folder / "spark-defaults.conf").write_text("spark.sql.files.maxPartitionBytes 640k\n")
    shell["env"] |= {
        "JAVA_HOME": str(tool("java").resolve().parents[1]),
        "MASTER": "spark://127.0.0.1:7077",
        "PYSPARK_PYTHON": sys.executable,
        "PYTHONPATH": str(HEAVY / "site"),
        "SPARK_CONF_DIR": str(folder),
        "SPARK_HOME": str(Path(pyspark.__file__).parent),
        "SPARK_LOCAL_IP": "127.0.0.1",
    }

    def start(kind, *arguments):
        name = f"org.apache.spark.deploy.{kind.lower()}.{kind}"
        return spawn("spark-class", name, *arguments, start_new_session=True, **shell)

    start("Master", "--host", "127.0.0.1").wait_for_log("ALIVE")
    master = shell["env"]["MASTER"]
    workers = [start("Worker", "--cores", 1, "--work-dir", folder / name, master) for name in "ab"]
    for worker in workers:
        worker.wait_for_log("Successfully registered")
    return workers


def in_order(folder):
    return pd.read_parquet(folder).astype({"row": int}).sort_values("row", ignore_index=True)


def test_no_row_is_lost_or_doubled_when_a_worker_dies(workers, spawn, shell, farpoint, tmp_path):
    job = spawn(*bash(PREDICT), **shell)
    wait_for(lambda: list(tmp_path.glob("answers/_temporary/0/task_*")), "the first answers")
    stage = re.findall(r"Starting task \S+ in stage (\S+)", job.log)[-1]
    for executor in (0, 1):
        job.wait_for_log(rf"Finished task \S+ in stage {stage} .*\(executor {executor}\)")
    os.killpg(workers[0].process.pid, signal.SIGKILL)
    assert job.process.wait(5 * PATIENCE) == 0, job.log
    assert re.search(rf"Finished task \d+\.1 in stage {stage} ", job.log), "no task ran again"
    assert len(list(tmp_path.glob("answers/part-*"))) > 10

    printed = farpoint("predict", "pump.farpoint", "pump.csv", "--keep=row", cwd=tmp_path).stdout
    expected = pd.read_csv(io.StringIO(printed), float_precision="round_trip")
    written = in_order(tmp_path / "answers")
    assert written["row"].tolist() == list(range(ROWS))
    # The command's errors name their lines, which Spark does not know.
    assert (written.pop("error") != "").equals(expected.pop("error").notna())
    pd.testing.assert_frame_equal(written[expected.columns], expected, check_exact=True)


def test_the_filter_through_a_server_agrees_with_the_command(
    workers, shell, serve, farpoint, pump_model, tmp_path
):
    server = serve(pump_model, "--listen", "127.0.0.1:50051")
    run(*bash(FILTER), **shell)
    assert server.metric("farpoint_rows_total") + server.metric("farpoint_row_errors_total") == ROWS
    printed = farpoint(
        "filter", pump_model, "pump.csv", "--rejected=aside.csv", cwd=tmp_path
    ).stdout
    assert in_order(tmp_path / "ordinary").to_csv(index=False) == printed
    rejected, expected = in_order(tmp_path / "rejected"), pd.read_csv(tmp_path / "aside.csv")
    assert rejected["row"].equals(expected["row"])
    assert rejected["ood_features"].equals(expected["ood_features"].fillna(""))


def test_drift_from_merged_parts_agrees_with_the_command(workers, shell, farpoint, tmp_path):
    job = run(*bash(DRIFT), **shell)
    printed = farpoint("drift", "pump.farpoint", "pump.csv", "--json", cwd=tmp_path).stdout
    verdict = json.loads(job.stdout)
    assert verdict == json.loads(printed)
    assert (verdict["rows"], verdict["drift"]) == (ROWS, True)
