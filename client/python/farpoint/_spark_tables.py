"""Files and nested columns in Spark, taken as the command takes them."""

import itertools
import logging
from collections.abc import Iterator, Sequence

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.types import ArrayType, DataType, StructType

from farpoint._inputs import letters

# Spark's column for the text of a line that it cannot split into the table's cells.
UNSPLIT = "_corrupt_record"


def read(spark: SparkSession, path: str, format: str = "parquet") -> DataFrame:
    """A table in "parquet", "csv" or "json", which is JSON Lines."""
    if format != "csv":
        return spark.read.load(path, format=format)
    # Spark can split a file among tasks only if every line end also ends a row.
    open_quote = sql.regexp_count("value", sql.lit('"')) % 2 == 1
    spans_lines = not spark.read.text(path).where(open_quote).isEmpty()
    if spans_lines:
        logging.getLogger("farpoint").warning(
            "%s has a quote that its line does not close, so each file is one task", path
        )
    # Cells stay text, so that a stray word is one row's error and "007" stays a category.
    reader = spark.read.options(header=True, escape='"', multiLine=spans_lines)
    schema = reader.csv(path).schema.add(UNSPLIT, "string")
    return reader.csv(path, schema, enforceSchema=False)


def column(name: str) -> Column:
    """The column of this very name, whatever dots it has."""
    return sql.col("`" + name.replace("`", "``") + "`")


def numbered(table: DataFrame) -> DataFrame:
    """For mapInArrow, which would take a dot in a name for a step into a record."""
    return table.toDF(*(f"c{i}" for i in range(len(table.columns))))


def nested_inputs(table: DataFrame, features: Sequence[str]) -> list[Column]:
    """The values in records that could be features, named by their path, as in pump.speed."""
    wanted, columns = [letters(name) for name in features], set(table.columns)

    def leads_to_feature(path: str) -> bool:
        start = letters(path)
        return any(name.startswith(start) for name in wanted)

    def leaves(path: str, value: Column, kind: DataType) -> Iterator[Column]:
        if not leads_to_feature(path):
            return
        if isinstance(kind, StructType):
            for field in kind:
                yield from leaves(f"{path}.{field.name}", value[field.name], field.dataType)
        elif isinstance(kind, ArrayType) and isinstance(kind.elementType, ArrayType | StructType):
            for i in itertools.count():
                if not leads_to_feature(f"{path}.{i}"):
                    break
                yield from leaves(f"{path}.{i}", sql.get(value, i), kind.elementType)
        elif path not in columns:
            yield value.alias(path)

    return [leaf for x in table.schema for leaf in leaves(x.name, column(x.name), x.dataType)]
