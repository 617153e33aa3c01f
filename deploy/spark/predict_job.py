"""Answers or filters a table that is too large for one machine.

    spark-submit predict_job.py MODEL_FILE INPUT OUTPUT
    spark-submit predict_job.py MODEL INPUT OUTPUT --server HOST:PORT[,HOST:PORT...]

The executors need pyarrow and the farpoint package; with --server, its client alone will do. The
output is Parquet, with the input's columns and then those of `farpoint predict`.
"""

import argparse

from pyspark.sql import SparkSession

import farpoint
from farpoint.spark import filter, predict, read


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", help="a model file, or with --server NAME or NAME@VERSION")
    parser.add_argument("input", help="any path that Spark reads")
    parser.add_argument("output", help="a folder that does not exist yet")
    parser.add_argument("--server", metavar="HOST:PORT")
    parser.add_argument("--format", default="parquet", choices=["parquet", "csv", "json"])
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument("--explain", type=int, default=0, metavar="N")
    kind.add_argument(
        "--rejected", metavar="FOLDER", help="filter: OUTPUT gets the ordinary rows, this the rest"
    )
    parser.add_argument("--tls-ca", metavar="FILE")
    parser.add_argument("--token-file", metavar="FILE")
    args = parser.parse_args()
    model = args.model if args.server else farpoint.load(args.model)
    connection = {"server": args.server, "tls_ca": args.tls_ca, "token_file": args.token_file}

    table = read(SparkSession.builder.appName("farpoint").getOrCreate(), args.input, args.format)
    if args.rejected:
        passed, rejected = filter(table, model, **connection)
        rejected.write.parquet(args.rejected)
        passed.write.parquet(args.output)
    else:
        predict(table, model, args.explain, **connection).write.parquet(args.output)


if __name__ == "__main__":
    main()
