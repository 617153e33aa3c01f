"""A model in this process."""

import functools
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from farpoint import _answers, _data, _filter, _summary
from farpoint._data import Data
from farpoint._decisions import Costs, Levels, costs_by_name, levels
from farpoint._errors import InvalidRequestError
from farpoint._inputs import Inputs
from farpoint._library import library
from farpoint._messages import Progress, following
from farpoint.v1.schema_pb2 import ModelSummary

if TYPE_CHECKING:
    from farpoint import _native

File: TypeAlias = str | os.PathLike[str]
Decimal: TypeAlias = Literal["point", "comma"]
DateOrder: TypeAlias = Literal["dmy", "mdy", "ymd"]


class Predictor:
    """A model from `train` or `load`. It never changes, so threads may share it.

    Its methods are the commands of the same names, and their keywords the commands' flags. Data is
    a DataFrame, an Arrow or Polars table, an array, dictionaries, or the paths of files. An array's
    columns are the model's features, and `labels` has its targets. With `on`, `labels` is a table,
    joined to the rows by that column.

    Attributes:
        summary: All that `farpoint inspect` shows.
        changes: Of a model that `learn` returned, its scores before and after.
    """

    def __init__(self, model: "_native.Model", changes: pd.DataFrame | None = None) -> None:
        self._model = model
        self.summary: ModelSummary = ModelSummary.FromString(model.summary())
        self.changes = changes
        self._inputs = Inputs(self.summary)

    @property
    def features(self) -> list[str]:
        return list(self._inputs.features)

    @property
    def ood_threshold(self) -> float | None:
        """The highest `ood_score` that is not flagged, or None without a calibration."""
        return self._model.threshold()

    def save(self, path: File) -> None:
        self._model.save(os.fsencode(path))

    def predict(
        self,
        data: Data,
        *,
        columns: Sequence[str] | None = None,
        false_alarm_rate: float | None = None,
        interval_level: float | None = None,
        detail: bool = False,
        explain: int = 0,
        allow_missing: bool = False,
        why: int = 0,
        similar: int = 0,
        quantiles: Levels = (),
        above: Levels = (),
        sets: bool = False,
        costs: Costs | None = None,
        review_cost: float | None = None,
        window: int | None = None,
        decimal: Decimal | None = None,
        date_order: DateOrder | None = None,
        threads: int | None = None,
    ) -> pd.DataFrame:
        """The columns of `farpoint predict`, with the index of `data`. `columns` name an array's.

        A bad row raises nothing: its `error` says why, and its `is_ood` is true.
        """
        options = locals() | {"quantiles": levels(quantiles), "above": levels(above)}
        options["costs"] = costs_by_name(costs)
        names = self._inputs.features if columns is None else columns
        table, index = _data.inputs_only(data, self._inputs, names, allow_missing)
        answers = _answers.to_frame(*self._model.predict(table, options), index)
        answers.attrs["checksum"] = self._inputs.checksum
        return answers

    def filter(
        self,
        data: Data,
        out: File | None = None,
        rejected: File | None = None,
        *,
        false_alarm_rate: float | None = None,
        allow_missing: bool = False,
        decimal: Decimal | None = None,
        date_order: DateOrder | None = None,
        threads: int | None = None,
    ) -> tuple[Any, Any]:
        """The ordinary rows of a table, unchanged, and a DataFrame of the others, with reasons.

        Files are streamed to the files `out` and `rejected`, and the two counts are returned.
        """
        options = {name: value for name, value in locals().items() if name not in ("self", "data")}
        if _data.is_files(data) != (out is not None) or (out is None and rejected is not None):
            raise InvalidRequestError("files need out=; a table takes neither that nor rejected=")
        files = {name: options.pop(name) for name in ("out", "rejected")}
        if out is not None:
            paths = {name: path and os.fsencode(path) for name, path in files.items()}
            return self._model.filter(self._table(data), options | paths)
        predict = functools.partial(self.predict, explain=_filter.INPUTS_BLAMED, **options)
        return _filter.split(data, self.features, predict)

    def evaluate(
        self,
        data: Data,
        *,
        labels: Any = None,
        on: str | None = None,
        ood: Mapping[str, Data] | None = None,
        against: "Predictor | File | None" = None,
        trust_labels: bool = False,
        by: str | None = None,
        costs: Costs | None = None,
        review_cost: float | None = None,
        allow_missing: bool = False,
        decimal: Decimal | None = None,
        date_order: DateOrder | None = None,
        threads: int | None = None,
    ) -> Any:
        """What `farpoint evaluate --json` prints: a dictionary, or with `by` a list of them.

        `ood` holds unfamiliar tables by their names.
        """
        options = self._test_options(locals())
        return json.loads(self._model.evaluate(self._table(data, None if on else labels), options))

    def report(
        self,
        data: Data,
        out: File | None = None,
        *,
        labels: Any = None,
        on: str | None = None,
        ood: Mapping[str, Data] | None = None,
        against: "Predictor | File | None" = None,
        trust_labels: bool = False,
        title: str = "farpoint",
        by: str | None = None,
        costs: Costs | None = None,
        review_cost: float | None = None,
        allow_missing: bool = False,
        decimal: Decimal | None = None,
        date_order: DateOrder | None = None,
        threads: int | None = None,
    ) -> str:
        """The page of `farpoint report`, which is also written to `out`."""
        options = self._test_options(locals())
        page = self._model.report(self._table(data, None if on else labels), options)
        if out is not None:
            Path(out).write_text(page, encoding="utf-8")
        return page

    def drift(
        self,
        data: Data,
        *,
        by: str | None = None,
        ignore: str | Sequence[str] = (),
        min_distance: float | None = None,
        summarise: bool = False,
        merge: bool = False,
        allow_missing: bool = False,
        decimal: Decimal | None = None,
        date_order: DateOrder | None = None,
        threads: int | None = None,
    ) -> Any:
        """What `farpoint drift --json` prints: a dictionary, or with `by` a list of them.

        `summarise` gives one part's summary instead, as text. With `merge`, `data` is their files.
        """
        if merge and not _data.is_files(data):
            raise InvalidRequestError("merge= takes the paths of summaries")
        options = locals() | {"ignore": [ignore] if isinstance(ignore, str) else list(ignore)}
        text = self._model.drift(self._table(data), options)
        return text if summarise else json.loads(text)

    def learn(
        self,
        data: Data = None,
        *,
        faults: Data = None,
        labels: Any = None,
        on: str | None = None,
        group: str | None = None,
        keep_wild: bool = False,
        trust_labels: bool = False,
        decimal: Decimal | None = None,
        date_order: DateOrder | None = None,
        threads: int | None = None,
        progress: Progress | bool | None = None,
    ) -> "Predictor":
        """A new model, which has learned the rows of `data` and the confirmed `faults`."""
        options = locals() | {"labels": _labels(labels, on)}
        if data is None and faults is None:
            raise InvalidRequestError("give rows to learn, or faults=")
        if data is not None:
            options["data"] = self._table(data, None if on else labels)
        if faults is not None:
            options["faults"] = self._table(faults, name="the faults")
        with following(progress, "learning") as options["progress"]:
            model, changes = self._model.learn(options)
        table = pd.DataFrame(changes, columns=["rows", "score", "before", "after"])
        return Predictor(model, table.set_index(["rows", "score"]))

    def calibrate(
        self,
        data: Data,
        *,
        labels: Any = None,
        on: str | None = None,
        false_alarm_rate: float | None = None,
        trust_labels: bool = False,
        allow_missing: bool = False,
        costs: Costs | None = None,
        review_cost: float | None = None,
        decimal: Decimal | None = None,
        date_order: DateOrder | None = None,
        threads: int | None = None,
    ) -> "Predictor":
        """A new model, whose flag and intervals are calibrated on these ordinary, unseen rows."""
        options = self._test_options(locals() | {"ood": None, "against": None})
        return Predictor(self._model.calibrate(self._table(data, None if on else labels), options))

    def select(
        self,
        data: Data,
        rows: int,
        *,
        decimal: Decimal | None = None,
        date_order: DateOrder | None = None,
        threads: int | None = None,
    ) -> pd.DataFrame:
        """The rows most worth labelling, the most useful first, with their index or their places.

        Those of a file or an Arrow table come as text.
        """
        options = dict(locals())
        if _data.is_files(data) or _data.is_arrow(data):
            places, names, cells = self._model.select(
                self._table(data), options | {"keep": ["all"]}
            )
            texts = np.array(cells, dtype=object).reshape(len(places), len(names))
            return pd.DataFrame(texts, index=places, columns=names)
        frame = _data.as_frame(data, self.features)
        return frame.iloc[self._model.select(self._table(frame), options)[0]]

    def _table(self, data: Data, labels: Any = None, name: str = "the data") -> _data.Native:
        schema = self._inputs.schema
        if schema.HasField("image") and not _data.is_files(data):
            raise InvalidRequestError("only predict takes images as an array; give their path")
        return _data.whole(data, self.features, labels, schema.targets, name)

    def _test_options(self, given: dict[str, Any]) -> dict[str, Any]:
        tables = {} if given["ood"] is None else given["ood"]
        if not isinstance(tables, Mapping):
            raise TypeError('ood= takes tables by their names, as in {"faults": frame}')
        unfamiliar = [self._table(table, name=str(name)) for name, table in tables.items()]
        name = os.fsencode(given["against"]) if _data.is_path(given["against"]) else None
        given = given | {"against_name": name, "costs": costs_by_name(given["costs"])}
        labels, older = _labels(given["labels"], given["on"]), native_model(given["against"])
        return given | {"ood": unfamiliar, "labels": labels, "against": older}

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._model.serialize(), self.changes)

    def __repr__(self) -> str:
        return _summary.as_text(self.summary)

    def _repr_html_(self) -> str:
        return _summary.as_html(self.summary)


def load(path: File) -> Predictor:
    """Reads a model file."""
    return Predictor(library().load(os.fsencode(path)))


def native_model(model: Predictor | File | None) -> "_native.Model | None":
    if model is None:
        return None
    return (model if isinstance(model, Predictor) else load(model))._model


def label_file(labels: Any) -> bytes | None:
    return os.fsencode(labels) if _data.is_path(labels) else None


def _labels(labels: Any, on: str | None) -> _data.Native | bytes | None:
    if not on:
        return label_file(labels)
    if labels is None:
        raise InvalidRequestError("on= needs the table of labels=")
    return _data.whole(labels, name="the labels")


def _unpickle(model: bytes, changes: pd.DataFrame | None) -> Predictor:
    return Predictor(library().parse(model), changes)
