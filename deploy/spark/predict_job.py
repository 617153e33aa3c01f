"""Answers a table that is too large for one machine, from a served model.

    spark-submit predict_job.py MODEL INPUT OUTPUT --server HOST:PORT[,HOST:PORT...]

The executors need pandas, pyarrow and the farpoint package. The output is Parquet, with the input's
columns and then those of `farpoint predict`.
"""

import argparse
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import BooleanType, DoubleType, LongType, StringType, StructType

import farpoint

TYPES = {"b": BooleanType(), "f": DoubleType(), "i": LongType(), "O": StringType()}


def predict(table: DataFrame, model: str, explain: int = 0, **connection: Any) -> DataFrame:
    """Adds the answers to `table`. `connection` holds the arguments of farpoint.Client."""
    with farpoint.Client(**connection) as client:
        # Asking about no rows finds a missing column now, and gives the answer's columns.
        empty = client.predict(model, pd.DataFrame(columns=table.columns), explain=explain)
    # One model answers the whole table, even if another is rolled out meanwhile.
    pinned, checksum = "{model}@{version}".format(**empty.attrs), empty.attrs["checksum"]

    taken = {name.lower() for name in empty.columns}
    kept = [f"input_{name}" if name.lower() in taken else name for name in table.columns]
    schema = StructType(list(table.toDF(*kept).schema))
    for name, dtype in empty.dtypes.items():
        schema.add(name, TYPES[dtype.kind])

    def answer(batches: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        with farpoint.Client(**connection) as client:
            for batch in batches:
                answers = client.predict(pinned, batch, explain=explain)
                if answers.attrs["checksum"] != checksum:
                    raise RuntimeError(f"the file of {pinned} was replaced; run the job again")
                yield pd.concat([batch.set_axis(kept, axis=1), answers], axis=1)

    return table.mapInPandas(answer, schema)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", help="NAME or NAME@VERSION")
    parser.add_argument("input", help="any path that Spark reads")
    parser.add_argument("output", help="a folder that does not exist yet")
    parser.add_argument("--server", required=True, metavar="HOST:PORT")
    parser.add_argument("--format", default="parquet", choices=["parquet", "csv", "json"])
    parser.add_argument("--explain", type=int, default=0, metavar="N")
    parser.add_argument("--tls-ca", metavar="FILE")
    parser.add_argument("--token-file", metavar="FILE")
    args = parser.parse_args()

    spark = SparkSession.builder.appName("farpoint").getOrCreate()
    # CSV cells stay text, so that a stray word is one row's error and "007" stays a category.
    table = spark.read.load(args.input, format=args.format, header=True, escape='"')
    connection = {"server": args.server, "tls_ca": args.tls_ca, "token_file": args.token_file}
    predict(table, args.model, args.explain, **connection).write.parquet(args.output)


if __name__ == "__main__":
    main()
