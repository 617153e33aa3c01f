"""Arrow, Polars and Parquet in Python."""

import datetime
import decimal
import functools

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from orders import TINY, orders

import farpoint


@pytest.fixture(scope="module")
def model():
    return farpoint.train(orders(1500, 0), "cost", **TINY)


def test_an_arrow_table_trains_the_model_that_its_frame_does(model):
    rows = orders(300, 1)
    same = farpoint.train(pa.table(orders(1500, 0)), "cost", **TINY)
    pd.testing.assert_frame_equal(same.predict(rows), model.predict(rows), check_exact=True)


def test_every_arrow_form_gets_the_answers_of_the_frame(model, tmp_path):
    rows = orders(300, 1)
    table, expected = pa.table(rows), model.predict(rows)
    pq.write_table(table, tmp_path / "part-0.parquet")
    for data in (
        table,
        table.combine_chunks().to_batches()[0],
        table.to_reader(max_chunksize=7),
        pa.concat_tables([table[:0], table[:13], table[13:]]),
        table.to_pandas(types_mapper=pd.ArrowDtype),
        pl.from_arrow(table),
        pl.from_arrow(table).with_columns(pl.col("town").cast(pl.Categorical)),
        tmp_path / "part-0.parquet",
        tmp_path,
    ):
        pd.testing.assert_frame_equal(model.predict(data), expected, check_exact=True)
    assert model.evaluate(pl.from_arrow(table)) == model.evaluate(rows)
    assert list(model.select(table, 5).index) == list(model.select(rows, 5).index)


def test_rarer_types_mean_the_same_in_arrow_and_in_pandas():
    random = np.random.default_rng(0)
    numbers = random.integers(1, 2000, (4, 400)).tolist()
    table = pa.table(
        {
            "price": [decimal.Decimal(n) / 100 for n in numbers[0]],
            "day": [datetime.date(2020, 1, 1) + datetime.timedelta(n) for n in numbers[1]],
            "wait": [datetime.timedelta(seconds=n / 4) for n in numbers[2]],
            "hour": [datetime.time(n % 24, n % 60) for n in numbers[3]],
            "half": random.normal(size=400).astype(np.float16),
            "code": pa.array(random.integers(0, 3, 400) + 2**60).dictionary_encode(),
            "vector": pa.FixedSizeListArray.from_arrays(random.normal(size=800), 2),
        }
    )
    guard = farpoint.train(table)
    assert guard.features == [*table.column_names[:-1], "vector_0", "vector_1"]
    assert list(guard.summary.schema.features[5].categories) == [str(2**60 + i) for i in range(3)]
    for frame in (table.to_pandas(), table.to_pandas(types_mapper=pd.ArrowDtype)):
        assert farpoint.train(frame).summary.checksum == guard.summary.checksum


def test_rarer_layouts_are_read_in_process_and_by_a_client(serve, tmp_path):
    random = np.random.default_rng(0)
    prices = [decimal.Decimal(int(n)) / 100 for n in random.integers(-2000, 2000, 401)]
    days = [
        datetime.datetime(2020, 1, 1) + datetime.timedelta(int(n))
        for n in random.integers(900, size=400)
    ]
    plain = pa.table(
        {
            "price": [float(price) for price in prices],
            "huge": [float(price * 2**130) for price in range(-200, 201)],
            "run": np.repeat(random.normal(size=101), 4)[:401],
            "v": random.normal(size=(401, 2)).tolist(),
            "until": [*days, datetime.datetime(9999, 12, 31)],
        }
    )
    rare = pa.table(
        {
            "price": pa.array(prices, pa.decimal256(50, 2)),
            "huge": pa.array(
                [decimal.Decimal(n * 2**130) for n in range(-200, 201)], pa.decimal256(50)
            ),
            "run": pc.run_end_encode(plain["run"]),
            "v": pa.array(plain["v"].to_pylist(), pa.list_view(pa.float64())),
            "until": plain["until"],
        }
    )
    guard = farpoint.train(plain[:400], features=["price", "huge", "run", "v_0", "v_1", "until"])
    expected = guard.predict(plain[1:])
    assert set(expected.error) == {""}
    guard.save(tmp_path / "guard.farpoint")
    wide = pl.from_arrow(plain[1:]).with_columns(unused=pl.lit(1, pl.Int128))
    with farpoint.Client(serve(tmp_path / "guard.farpoint").address) as client:
        for predict in (guard.predict, functools.partial(client.predict, "guard")):
            for data in (rare[1:], wide, plain[1:].to_reader(max_chunksize=7)):
                assert list(predict(data).ood_score) == list(expected.ood_score)
    passed, rejected = guard.filter(pl.from_arrow(plain[1:]))
    assert (len(passed), list(rejected.index)) == (
        (~expected.is_ood).sum(),
        list(expected.index[expected.is_ood]),
    )


def test_a_stream_that_fails_raises(model):
    table = pa.table(orders(10, 1))

    def batches():
        yield from table.to_batches()
        raise RuntimeError("the source went away")

    with pytest.raises(farpoint.InvalidRequestError, match="the source went away"):
        model.predict(pa.RecordBatchReader.from_batches(table.schema, batches()))
