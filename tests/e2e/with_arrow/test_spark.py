"""The jobs of deploy/spark, in Spark's local mode."""

import json
import os
import runpy
import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import ROOT
from orders import TINY, orders
from pyspark.sql import SparkSession

import farpoint
import farpoint.spark


@pytest.fixture(scope="module")
def job(tool):
    """job(*arguments) runs the job's command, in one Spark for all tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAVA_HOME", str(tool("java").resolve().parents[1]))
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("PYTHONPATH", str(Path(farpoint.__file__).parents[1]))
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        builder = SparkSession.builder.master("local[2]").config("spark.ui.enabled", False)
        spark = builder.config("spark.sql.execution.arrow.maxRecordsPerBatch", 128).getOrCreate()

        def job(*arguments, name="predict_job.py"):
            patch.setattr(sys, "argv", [name, *map(os.fspath, arguments)])
            runpy.run_path(str(ROOT / "deploy/spark" / name), run_name="__main__")

        yield job
        spark.stop()


def dotted(table):
    return table.rename(columns={"weight": "weight.kg"}).astype({"depot": int})


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "orders.farpoint"
    farpoint.train(dotted(orders(1500, 0)), "cost", **TINY).save(path)
    return path


@pytest.fixture(params=["in the executors", "served"])
def model(request, path, serve):
    """The job's arguments for the model."""
    if request.param == "served":
        return ["orders", "--server", serve(path, "--drain-timeout", 0).address]
    return [path]


def assert_answers(written, rows, path, **options):
    expected = farpoint.load(path).predict(rows, **options)
    answers = written.to_pandas()[expected.columns].astype(expected.dtypes)
    pd.testing.assert_frame_equal(answers, expected, check_exact=True)


def test_parquet_keeps_its_long_ids_and_gets_the_answers(job, model, path, tmp_path):
    rows = dotted(orders(600, 1)).assign(mean="a name that is taken", row=range(600))
    rows["id"] = pd.array([None, *range(2**60, 2**60 + 599)], dtype="Int64")
    rows["placed"] = rows["placed"].dt.as_unit("us")
    pq.write_to_dataset(pa.table(rows), tmp_path / "in", max_rows_per_file=300, row_group_size=300)
    job(*model, tmp_path / "in", tmp_path / "out", "--explain=2")
    written = pq.read_table(tmp_path / "out").sort_by("row")
    assert written["id"].to_pylist() == [None, *range(2**60, 2**60 + 599)]
    assert set(written["input_mean"].to_pylist()) == {"a name that is taken"}
    assert_answers(written, rows, path, explain=2)


def test_a_csv_cell_may_have_two_lines_or_be_bad(job, model, path, tmp_path):
    rows = dotted(orders(200, 1)).astype({"weight.kg": str}).assign(note='two\n"lines"')
    rows.loc[5, "weight.kg"] = "stuck"
    rows.to_csv(tmp_path / "in.csv", index=False)
    job(*model, tmp_path / "in.csv", tmp_path / "out", "--format=csv")
    written = pq.read_table(tmp_path / "out")
    assert written["note"].to_pylist() == list(rows.note)
    assert "stuck" in written["error"][5].as_py()
    assert_answers(written, rows, path)


def test_a_csv_is_split_unless_a_cell_spans_lines(job, tmp_path, caplog):
    spark, table = SparkSession.active(), tmp_path / "in.csv"
    spark.conf.set("spark.sql.files.maxPartitionBytes", 1000)
    for cell, split in [('"a ""b"", c"', True), ('"two\nlines"', False)]:
        table.write_text("row,note\n" + "".join(f"{i},{cell}\n" for i in range(500)))
        rows = farpoint.spark.read(spark, str(table), "csv")
        assert (rows.rdd.getNumPartitions() > 1) == split
        assert ("each file is one task" in caplog.text) != split
        assert [int(row.row) for row in rows.collect()] == list(range(500))
    spark.conf.unset("spark.sql.files.maxPartitionBytes")


def test_the_filter_sets_aside_what_the_command_does(job, model, path, tmp_path):
    rows = dotted(orders(200, 1)).assign(row=range(200))
    rows.loc[::20, "weight.kg"] = 90
    lines = rows.to_csv(index=False).splitlines()
    lines[8] += ",spare"
    table = tmp_path / "in.csv"
    table.write_text("\n".join(lines))
    farpoint.load(path).filter(table, tmp_path / "passed.csv", tmp_path / "rejected.csv")
    job(*model, table, tmp_path / "passed", "--format=csv", "--rejected", tmp_path / "rejected")

    expected = pd.read_csv(tmp_path / "passed.csv", dtype=str)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "passed"), expected)
    rejected, expected = (
        pd.read_parquet(tmp_path / "rejected"),
        pd.read_csv(tmp_path / "rejected.csv"),
    )
    assert rejected["_corrupt_record"].dropna().tolist() == [lines[8]]
    assert rejected["ood_features"].fillna("").equals(expected["ood_features"].fillna(""))
    assert rejected["ood_score"].tolist() == pytest.approx(
        expected["ood_score"].tolist(), nan_ok=True
    )


@pytest.mark.parametrize("served", [False, True])
def test_nested_json_is_named_by_its_path_as_in_the_command(job, served, serve, tmp_path):
    lines = [
        {
            "order": {"weight": row.weight, "sizes": [row.weight**2, row.cost % 3]},
            "stops": [{"town": row.town}, {"town": "Bonn" if row.express else "Cork"}],
            "cost": row.cost,
        }
        for row in orders(400, 0).itertuples()
    ]
    table, path = tmp_path / "in.jsonl", tmp_path / "nested.farpoint"
    table.write_text("".join(json.dumps(line) + "\n" for line in lines))
    model = farpoint.train(table, "cost", **TINY)
    assert {"order.weight", "order.sizes.1", "stops.1.town"} < set(model.features)
    model.save(path)
    with table.open("a") as file:
        print(json.dumps(lines[0] | {"stops": []}), '{"order": ', sep="\n", file=file)

    arguments = ["nested", "--server", serve(path).address] if served else [path]
    job(*arguments, table, tmp_path / "out", "--format=json")
    written, expected = pq.read_table(tmp_path / "out"), model.predict(table)
    assert written["order"].to_pylist()[:400] == [line["order"] for line in lines]
    assert written["mean"].to_pylist()[:400] == expected["mean"].tolist()[:400]
    assert written["is_ood"].to_pylist() == expected["is_ood"].tolist()
    assert [bool(x) for x in written["error"].to_pylist()] == [False] * 400 + [True] * 2


def test_drift_over_parts_is_that_of_the_whole(job, path, tmp_path, capsys, caplog):
    rows = dotted(orders(1200, 1))
    rows.loc[rows.town == "Bonn", "weight.kg"] += 2
    (tmp_path / "in").mkdir()
    for start in (0, 400, 800, 1200):
        rows[start : start + 400].to_csv(tmp_path / f"in/{start}.csv", index=False)
    expected = farpoint.load(path).drift(sorted(tmp_path.glob("in/*")), by="town")
    assert {group["group"]: group["drift"] for group in expected}["Bonn"]
    with (tmp_path / "in/0.csv").open("a") as file:
        file.write("too,few\n")
    job(path, tmp_path / "in", "--format=csv", "--by=town", name="drift_job.py")
    assert json.loads(capsys.readouterr().out) == expected
    assert "left out 1 lines" in caplog.text


def test_a_missing_column_is_found_before_any_task(job, path, tmp_path):
    (tmp_path / "in.csv").write_text("town\nBonn\n")
    with pytest.raises(farpoint.InvalidRequestError, match=r"weight\.kg"):
        job(path, tmp_path / "in.csv", tmp_path / "out", "--format=csv")


def test_diamonds_get_the_answers_of_a_frame(job, shared, tmp_path):
    frame = pd.read_parquet(shared / "data/formats/diamonds.parquet")
    farpoint.train(frame[::20], "price", **TINY).save(tmp_path / "model")
    job(tmp_path / "model", shared / "data/formats/diamonds.parquet", tmp_path / "out")
    assert_answers(pq.read_table(tmp_path / "out"), frame, tmp_path / "model")
