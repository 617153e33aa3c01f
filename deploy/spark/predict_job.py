"""Answers a table that is too large for one machine.

    spark-submit predict_job.py MODEL_FILE INPUT OUTPUT
    spark-submit predict_job.py MODEL INPUT OUTPUT --server HOST:PORT[,HOST:PORT...]

The executors need pyarrow and the farpoint package; with --server, its client alone will do. The
output is Parquet, with the input's columns and then those of `farpoint predict`.
"""

import argparse
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import ArrayType, StructType

import farpoint

TYPES = {"b": pa.bool_(), "f": pa.float64(), "i": pa.int64(), "O": pa.string()}

Answer: TypeAlias = Callable[[pa.Table], pd.DataFrame]
# Opens what answers one partition's batches, in its executor.
Session: TypeAlias = Callable[[], AbstractContextManager[Answer]]


def predict(
    table: DataFrame, model: "farpoint.Predictor | str", explain: int = 0, **connection: Any
) -> DataFrame:
    """Adds the answers to `table`, from a model that goes to the executors, or from a served one.

    `connection` holds the arguments of farpoint.Client.
    """
    if isinstance(model, str):
        return _with_answers(table, *_served(table, model, explain, connection))
    return _with_answers(table, *_in_process(table, model, explain))


def _in_process(
    table: DataFrame, model: "farpoint.Predictor", explain: int
) -> tuple[pd.DataFrame, Session]:
    vectors = {field.name for field in table.schema if isinstance(field.dataType, ArrayType)}
    items = [name for name in model.features if name.rpartition("_")[0] in vectors]
    empty = model.predict(pd.DataFrame(columns=list({*table.columns, *items})), explain=explain)
    # Spark runs a task on each core.
    return empty, lambda: nullcontext(lambda rows: model.predict(rows, explain=explain, threads=1))


def _served(
    table: DataFrame, model: str, explain: int, connection: dict[str, Any]
) -> tuple[pd.DataFrame, Session]:
    with farpoint.Client(**connection) as client:
        empty = client.predict(model, pd.DataFrame(columns=table.columns), explain=explain)
    # One model answers the whole table, even if another is rolled out meanwhile.
    pinned, checksum = "{model}@{version}".format(**empty.attrs), empty.attrs["checksum"]

    @contextmanager
    def session() -> Iterator[Answer]:
        def answer(rows: pa.Table) -> pd.DataFrame:
            answers = client.predict(pinned, rows, explain=explain)
            if answers.attrs["checksum"] != checksum:
                raise RuntimeError(f"the file of {pinned} was replaced; run the job again")
            return answers

        with farpoint.Client(**connection) as client:
            yield answer

    return empty, session


def _with_answers(table: DataFrame, empty: pd.DataFrame, session: Session) -> DataFrame:
    """`empty` is the answer to no rows. Asking for it has found any missing column early."""
    names, taken = table.columns, {name.lower() for name in empty.columns}
    kept = [f"input_{name}" if name.lower() in taken else name for name in names]
    added = {name: TYPES[dtype.kind] for name, dtype in empty.dtypes.items()}
    schema = StructType(list(table.toDF(*kept).schema))
    for name, kind in added.items():
        schema.add(name, from_arrow_type(kind))

    def extend(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        with session() as answer:
            for batch in batches:
                answers = answer(pa.Table.from_arrays(batch.columns, names))
                arrays = [pa.array(answers[name]).cast(kind) for name, kind in added.items()]
                yield pa.RecordBatch.from_arrays(batch.columns + arrays, [*kept, *added])

    # mapInArrow would take a dot in a name for a step into a record.
    return table.toDF(*(f"c{i}" for i in range(len(names)))).mapInArrow(extend, schema)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", help="a model file, or with --server NAME or NAME@VERSION")
    parser.add_argument("input", help="any path that Spark reads")
    parser.add_argument("output", help="a folder that does not exist yet")
    parser.add_argument("--server", metavar="HOST:PORT")
    parser.add_argument("--format", default="parquet", choices=["parquet", "csv", "json"])
    parser.add_argument("--explain", type=int, default=0, metavar="N")
    parser.add_argument("--tls-ca", metavar="FILE")
    parser.add_argument("--token-file", metavar="FILE")
    args = parser.parse_args()
    model = args.model if args.server else farpoint.load(args.model)

    spark = SparkSession.builder.appName("farpoint").getOrCreate()
    # CSV cells stay text, so that a stray word is one row's error and "007" stays a category.
    csv = {"header": True, "escape": '"', "multiLine": True} if args.format == "csv" else {}
    table = spark.read.load(args.input, format=args.format, **csv)
    connection = {"server": args.server, "tls_ca": args.tls_ca, "token_file": args.token_file}
    predict(table, model, args.explain, **connection).write.parquet(args.output)


if __name__ == "__main__":
    main()
