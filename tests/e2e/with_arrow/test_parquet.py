"""The program with Parquet, against pyarrow. $FARPOINT_WITH_ARROW names another build of it."""

import functools
import os

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import PROGRAM, csv_rows, run
from orders import TINY_FLAGS, assert_same_answers, orders

import farpoint as package

WITH_ARROW = PROGRAM.parent / "tests/current/farpoint-with-arrow"


@pytest.fixture(scope="module")
def farpoint():
    return functools.partial(run, os.environ.get("FARPOINT_WITH_ARROW", WITH_ARROW))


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
    for command, *flags in (("evaluate", "--json"), ("drift", "--json"), ("learn", "--out=new")):
        a, b = (
            farpoint(command, "model", data, *flags, cwd=files).stdout
            for data in ("rows.csv", "rows.parquet")
        )
        assert a == b
    a, b = (
        csv_rows(farpoint("select", "model", data, "--rows=5", cwd=files).stdout)
        for data in ("rows.csv", "rows.parquet")
    )
    assert [row["placed"] for row in a] == [row["placed"] for row in b]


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


def copy_of(farpoint, path, column, folder, status=0):
    """Passes a file through `predict --keep all`, with a guard of one of its columns."""
    pd.DataFrame({column: np.random.default_rng(0).normal(size=200)}).to_csv(folder / "x.csv")
    farpoint("train", "x.csv", "--features", column, "--out=guard", cwd=folder)
    flags = ["--keep=all", "--allow-missing", "--out=copy.parquet"]
    return farpoint("predict", "guard", path, *flags, cwd=folder, status=status)


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("alltypes_plain.snappy", "id"),
        ("alltypes_tiny_pages", "id"),
        ("delta_encoding_optional_column", "c_customer_sk"),
        ("diamonds", "carat"),
        ("int64_decimal", "value"),
        ("int96_from_spark", "a"),
    ],
)
def test_public_files_are_read_as_pyarrow_reads_them(name, column, farpoint, shared, tmp_path):
    path = shared / f"data/formats/{name}.parquet"
    copy_of(farpoint, path, column, tmp_path, status=None)
    expected = pq.read_table(path, coerce_int96_timestamp_unit="us")
    copy = pq.read_table(tmp_path / "copy.parquet")
    for place, field in enumerate(expected.schema):
        assert copy.column(place).cast(field.type).equals(expected.column(place)), field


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
