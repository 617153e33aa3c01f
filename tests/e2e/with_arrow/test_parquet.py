"""The program with Parquet, against pyarrow. $FARPOINT_WITH_ARROW names another build of it."""

import datetime
import functools
import os
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import PROGRAM, csv_rows, run
from orders import TINY_FLAGS, assert_same_answers, orders

import farpoint as package

WITH_ARROW = os.environ.get(
    "FARPOINT_WITH_ARROW", PROGRAM.parent / "tests/current/farpoint-with-arrow"
)


@pytest.fixture(scope="module")
def farpoint():
    return functools.partial(run, WITH_ARROW)


@pytest.fixture(scope="module")
def table():
    return pa.table(orders(1500, 0).astype({"depot": str})).replace_schema_metadata()


@pytest.fixture(scope="module")
def files(farpoint, table, tmp_path_factory):
    """A folder with rows.csv, rows.parquet, and the model of the first."""
    folder = tmp_path_factory.mktemp("orders")
    orders(1500, 0).to_csv(folder / "rows.csv", index=False)
    pq.write_table(table, folder / "rows.parquet", row_group_size=400)
    farpoint("train", "rows.csv", "--target=cost", *TINY_FLAGS, "--out=model", cwd=folder)
    return folder


def test_every_command_reads_parquet_as_it_does_csv(farpoint, files):
    farpoint("train", "rows.parquet", "--target=cost", *TINY_FLAGS, "--out=same", cwd=files)
    expected = farpoint("predict", "model", "rows.csv", cwd=files).stdout
    assert farpoint("predict", "same", "rows.parquet", cwd=files).stdout == expected

    new = orders(200, 1).astype({"express": int})
    new.to_csv(files / "new.csv", index=False)
    new.to_parquet(files / "new.parquet")
    flags = {"evaluate": "--json", "drift": "--json", "learn": "--out=new", "select": "--rows=5"}
    for command, flag in flags.items():
        a, b = (
            farpoint(command, "model", data, flag, cwd=files).stdout
            for data in ("new.csv", "new.parquet")
        )
        assert a == b


def test_answers_and_kept_columns_are_written_with_their_types(farpoint, files, table, tmp_path):
    out = tmp_path / "out.parquet"
    farpoint("predict", "model", "rows.parquet", "--keep=all", "--out", out, cwd=files)
    written = pq.read_table(out)
    for name in table.column_names:
        assert written[name].to_pylist() == table[name].to_pylist()
    assert written["is_ood"].type == pa.bool_()
    assert written["imputed"].type == pa.int64()
    expected = package.load(files / "model").predict(table)
    assert written["mean"].to_pylist() == list(expected["mean"])
    assert written["error"].null_count == len(table)


def test_a_folder_of_parts_is_one_table(farpoint, files, table, tmp_path):
    pq.write_to_dataset(table, tmp_path, partition_cols=["town"])
    (tmp_path / "_SUCCESS").touch()
    parts, whole = (
        farpoint("predict", "model", data, "--keep=town", cwd=files).stdout.splitlines()
        for data in (tmp_path, "rows.parquet")
    )
    assert sorted(parts) == sorted(whole)


def test_python_reads_a_folder_as_the_command_does(farpoint, tmp_path):
    folder = tmp_path / "table"
    for x, part in enumerate(["k=00123/part-2.parquet", "k=00123/part-10.parquet", "k=0123/00_0"]):
        (folder / part).parent.mkdir(parents=True, exist_ok=True)
        until = pa.array([datetime.datetime(9999, 12, 31)], pa.timestamp("us"))
        table = pa.table({"x": [x / 2], "until": until})
        pq.write_table(table, folder / part, use_deprecated_int96_timestamps=True)
    (folder / "README.md").write_text("About these rows")
    guard = guard_of(farpoint, "x", tmp_path)
    printed = csv_rows(farpoint("predict", guard, folder, "--keep=all").stdout)
    rows = [[row["x"], row["until"], row["k"]] for row in printed]
    assert rows == [
        [x, "9999-12-31 00:00:00", k] for x, k in [("0", "00123"), ("0.5", "00123"), ("1", "0123")]
    ]
    assert package.load(guard).select(folder, 3).sort_index().to_numpy().tolist() == rows


def test_filter_keeps_the_schema(farpoint, files, table, tmp_path):
    nested = table.append_column(
        "tags", pa.array([[{"k": i}] * (i % 3) for i in range(len(table))])
    )
    pq.write_table(nested, tmp_path / "in.parquet", row_group_size=400)
    command = ["filter", files / "model", "--false-alarm-rate=0.2", "--out=out.parquet"]
    farpoint(*command, "in.parquet", "--rejected=held.parquet", cwd=tmp_path)
    passed, rejected = package.load(files / "model").filter(
        pq.read_table(tmp_path / "in.parquet"), false_alarm_rate=0.2
    )
    assert 0 < len(rejected) == len(table) - len(passed)
    assert pq.read_table(tmp_path / "out.parquet").equals(passed)
    held = pq.read_table(tmp_path / "held.parquet")
    assert held["ood_features"].to_pylist() == list(rejected.ood_features)

    pq.write_to_dataset(table, tmp_path / "parts", partition_cols=["town"])
    farpoint(*command, "parts", cwd=tmp_path)
    towns = pq.read_table(tmp_path / "out.parquet")["town"].to_pylist()
    assert sorted(towns) == sorted(passed["town"].to_pylist())
    assert ".parquet" in farpoint("filter", files / "model", "parts", cwd=tmp_path, status=1).stderr


def test_a_list_of_one_length_is_a_vector(farpoint, tmp_path):
    vectors = np.random.default_rng(0).normal(size=(400, 3)).tolist()
    pq.write_table(pa.table({"v": vectors}), tmp_path / "a.parquet")
    farpoint("train", "a.parquet", "--out=guard", cwd=tmp_path)
    assert package.load(tmp_path / "guard").features == ["v_0", "v_1", "v_2"]
    pq.write_table(pa.table({"v": [*vectors, [1.0]]}), tmp_path / "b.parquet")
    *good, bad = csv_rows(farpoint("predict", "guard", "b.parquet", cwd=tmp_path).stdout)
    assert {row["error"] for row in good} == {""}
    assert "is in a list of 1, not of 3" in bad["error"]


def test_a_damaged_file_is_refused_and_leaves_no_output(farpoint, files, tmp_path):
    whole = (files / "rows.parquet").read_bytes()
    for damaged in (whole[:-100], whole[:8] + bytes(2000) + whole[2008:]):
        (tmp_path / "in.parquet").write_bytes(damaged)
        command = ["predict", files / "model", "in.parquet", "--out=out.parquet"]
        assert "in.parquet cannot be read" in farpoint(*command, cwd=tmp_path, status=1).stderr
        assert [path.name for path in tmp_path.iterdir()] == ["in.parquet"]


def guard_of(farpoint, column, folder):
    """A model that lets `predict --keep all` copy any table with this column."""
    pd.DataFrame({column: np.random.default_rng(0).normal(size=200)}).to_csv(folder / "x.csv")
    farpoint("train", "x.csv", "--features", column, "--out=guard", cwd=folder)
    return folder / "guard"


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("alltypes_plain.snappy", "id"),
        ("alltypes_tiny_pages", "id"),
        ("delta_encoding_optional_column", "c_customer_sk"),
        ("diamonds", "carat"),
        ("int64_decimal", "value"),
    ],
)
def test_public_files_are_read_as_pyarrow_reads_them(name, column, farpoint, shared, tmp_path):
    path = shared / f"data/formats/{name}.parquet"
    guard, out = guard_of(farpoint, column, tmp_path), tmp_path / "copy.parquet"
    farpoint("predict", guard, path, "--keep=all", "--out", out)
    expected, copy = pq.read_table(path), pq.read_table(out)
    for place, field in enumerate(expected.schema):
        assert copy.column(place).cast(field.type).equals(expected.column(place)), field


def test_the_far_dates_of_spark_do_not_overflow(farpoint, shared, tmp_path):
    path = shared / "data/formats/int96_from_spark.parquet"
    command = ["predict", guard_of(farpoint, "a", tmp_path), path, "--keep=all"]
    kept = [row["a"] for row in csv_rows(farpoint(*command, status=1).stdout)]
    expected = pq.read_table(path, coerce_int96_timestamp_unit="us")["a"][:5].to_pylist()
    assert kept[:5] == [str(time or "") for time in expected]
    assert kept[2].startswith("9999-12-31")
    # The last is beyond what Arrow can hold.
    refusal = farpoint(*command, "--out", tmp_path / "copy.parquet", status=1).stderr
    assert 'cannot write Parquet: column "a"' in refusal


def test_lists_of_several_lengths_are_refused_with_their_column(farpoint, shared, tmp_path):
    path = shared / "data/formats/list_columns.parquet"
    refusal = farpoint("train", path, "--out", tmp_path / "guard", status=1).stderr
    assert 'column "int64_list" holds lists of 1 to 3 items' in refusal


def test_diamonds_get_the_same_answers_from_csv_parquet_and_a_frame(farpoint, shared, tmp_path):
    parquet, model = shared / "data/formats/diamonds.parquet", tmp_path / "model"
    training = shared / "data/real/diamonds/train.csv.gz"
    farpoint("train", training, "--target=price", *TINY_FLAGS, "--memory=2000", "--out", model)
    frame = pd.read_parquet(parquet)
    printed = farpoint("predict", model, "-", input=frame.to_csv(index=False)).stdout
    assert farpoint("predict", model, parquet).stdout == printed
    assert_same_answers(package.load(model).predict(frame), printed)


def test_ten_million_rows_stream_in_under_500_mb(farpoint, shared, tmp_path):
    diamonds = pq.read_table(shared / "data/formats/diamonds.parquet")
    pq.write_table(pa.concat_tables([diamonds] * 186), tmp_path / "in.parquet")
    quick = ["--target=price", "--family=svgp", "--memory=0", "--ood-score=entropy", *TINY_FLAGS]
    farpoint("train", shared / "data/real/diamonds/train.csv.gz", *quick, "--out=m", cwd=tmp_path)
    # A child starts with its parent's peak, so the parent must be small.
    measure = """if True:
        import resource, subprocess, sys
        subprocess.run(sys.argv[1:], check=True)
        print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"""
    command = [WITH_ARROW, "predict", "m", "in.parquet", "--out=out.parquet"]
    megabytes = float(run(sys.executable, "-c", measure, *command, cwd=tmp_path).stdout)
    rows = pq.read_metadata(tmp_path / "out.parquet").num_rows
    print(f"{rows} rows in {megabytes:.0f} MB")
    assert rows == 186 * len(diamonds) > 10**7
    assert megabytes < 500
