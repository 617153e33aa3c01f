"""`predict`, `filter` and `drift` for Spark's DataFrames. Executors need pyarrow and this package.

A model is a Predictor, which goes to the executors, or the name of a served one. `connection` then
holds the arguments of Client.
"""

import itertools
import logging
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import StructType

from farpoint import _filter
from farpoint._client import Client
from farpoint._errors import InvalidRequestError
from farpoint._inputs import Inputs, letters
from farpoint._predictor import Predictor
from farpoint._spark_tables import UNSPLIT, column, nested_inputs, numbered, read

__all__ = ["drift", "filter", "predict", "read"]

_TYPES = {"b": pa.bool_(), "f": pa.float64(), "i": pa.int64(), "O": pa.string()}
_UNSPLIT_ANSWERS = {"is_ood": True, "error": f"the line is not a whole row; {UNSPLIT} has its text"}

_Answer: TypeAlias = Callable[[pa.Table], pd.DataFrame]
# Opens what answers one partition's batches, in its executor.
_Session: TypeAlias = Callable[[], AbstractContextManager[_Answer]]


def predict(
    table: DataFrame, model: Predictor | str, explain: int = 0, **connection: Any
) -> DataFrame:
    """The columns of `table`, and then those of `farpoint predict`."""
    features, session = (
        _served(model, explain, connection)
        if isinstance(model, str)
        else _in_process(model, explain)
    )
    inputs = table.select("*", *nested_inputs(table, features))
    names = inputs.columns
    with session() as answer:  # This finds a missing column before any task starts.
        empty = answer(inputs.limit(0).toArrow())
    added = {name: _TYPES[dtype.kind] for name, dtype in empty.dtypes.items()}
    taken = {name.lower() for name in added}
    kept = [f"input_{name}" if name.lower() in taken else name for name in table.columns]
    schema = StructType(list(table.toDF(*kept).schema))
    for name, kind in added.items():
        schema.add(name, from_arrow_type(kind))

    def extend(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        with session() as answer:
            for batch in batches:
                answers = answer(pa.Table.from_arrays(batch.columns, names))
                arrays = [pa.array(answers[name]).cast(kind) for name, kind in added.items()]
                yield pa.record_batch(batch.columns[: len(kept)] + arrays, [*kept, *added])

    answered = numbered(inputs).mapInArrow(extend, schema)
    if UNSPLIT not in names:
        return answered
    whole = column(UNSPLIT).isNull()
    return answered.withColumns(
        {x: sql.when(whole, column(x)).otherwise(_UNSPLIT_ANSWERS.get(x)) for x in added}
    )


def filter(
    table: DataFrame, model: Predictor | str, **connection: Any
) -> tuple[DataFrame, DataFrame]:
    """The ordinary rows, unchanged, and the others with their reasons.

    The answers stay in Spark's cache, so that each row is asked once.
    """
    answered = predict(table, model, _filter.INPUTS_BLAMED, **connection)
    kept = [column(name) for name in answered.columns[: len(table.columns)]]
    answered = answered.select(*kept, "is_ood", *_filter.REASONS).persist()
    if not answered.where("is_ood is null").isEmpty():
        raise InvalidRequestError(_filter.NO_FLAG)
    passed = answered.where("not is_ood").select(kept).toDF(*table.columns).drop(UNSPLIT)
    return passed, answered.where("is_ood").drop("is_ood")


def drift(table: DataFrame, model: Predictor, **options: Any) -> Any:
    """What `model.drift(..., **options)` gives for all the rows, from each partition's summary."""
    inputs = table.select("*", *nested_inputs(table, model.features))
    names, unsplit = inputs.columns, table.sparkSession.sparkContext.accumulator(0)

    def whole_rows(batch: pa.RecordBatch) -> pa.RecordBatch:
        batch = batch.rename_columns(names)
        whole = batch.filter(batch[UNSPLIT].is_null()) if UNSPLIT in names else batch
        unsplit.add(len(batch) - len(whole))
        return whole

    def summarise(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        rest = map(whole_rows, batches)
        if (first := next(rest, None)) is not None:
            rows = pa.RecordBatchReader.from_batches(first.schema, itertools.chain([first], rest))
            summary = model.drift(rows, summarise=True, threads=1, **options)
            yield pa.record_batch({"summary": [summary]})

    parts = numbered(inputs).mapInArrow(summarise, "summary string").collect()
    if unsplit.value:
        logging.getLogger("farpoint").warning("left out %d lines that are not rows", unsplit.value)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        file.writelines(part.summary for part in parts)
        file.flush()
        return model.drift(file.name, merge=True, **options)


def _in_process(model: Predictor, explain: int) -> tuple[Sequence[str], _Session]:
    lengths = Inputs(model.summary).vectors

    def answer(rows: pa.Table) -> pd.DataFrame:
        # A table's first lists give its vectors' lengths, which must not vary with the batch.
        lists = (x.name for x in rows.schema if pa.types.is_list(x.type))
        first = {name: [None] * n for name in lists if (n := lengths.get(letters(name)))}
        if first:
            rows = pa.concat_tables([pa.Table.from_pylist([first], rows.schema), rows])
        # Spark runs a task on each core.
        return model.predict(rows, explain=explain, threads=1).iloc[1 if first else 0 :]

    return model.features, lambda: nullcontext(answer)


def _served(model: str, explain: int, connection: dict[str, Any]) -> tuple[Sequence[str], _Session]:
    with Client(**connection) as client:
        found = client.get_model(model)
    # One model answers the whole table, even if another is rolled out meanwhile.
    pinned, checksum = f"{found.name}@{found.version}", found.summary.checksum

    @contextmanager
    def session() -> Iterator[_Answer]:
        def answer(rows: pa.Table) -> pd.DataFrame:
            answers = client.predict(pinned, rows, explain=explain)
            if answers.attrs["checksum"] != checksum:
                raise RuntimeError(f"the file of {pinned} was replaced; run the job again")
            return answers

        with Client(**connection) as client:
            yield answer

    return found.features, session
