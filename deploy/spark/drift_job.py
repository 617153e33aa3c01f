"""Prints what `farpoint drift --json` does, for a table that is too large for one machine.

    spark-submit drift_job.py MODEL_FILE INPUT

The executors need pyarrow and the farpoint package.
"""

import argparse
import json

from pyspark.sql import SparkSession

import farpoint
from farpoint.spark import drift, read


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", help="a model file")
    parser.add_argument("input", help="any path that Spark reads")
    parser.add_argument("--format", default="parquet", choices=["parquet", "csv", "json"])
    parser.add_argument("--by", metavar="COLUMN[:PERIOD]", help="judge each group on its own")
    args = parser.parse_args()
    model = farpoint.load(args.model)

    table = read(SparkSession.builder.appName("farpoint").getOrCreate(), args.input, args.format)
    print(json.dumps(drift(table, model, by=args.by)))


if __name__ == "__main__":
    main()
