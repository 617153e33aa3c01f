import functools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import grpc
import numpy.typing as npt
import pandas as pd

from farpoint import _feedback, _filter, _ids, _packing, _tables
from farpoint._decisions import Costs, Levels, costs_by_name, levels
from farpoint._errors import InvalidRequestError, ModelChangedError
from farpoint._inputs import Inputs
from farpoint._replicas import Replicas
from farpoint.v1 import prediction_pb2 as pb
from farpoint.v1.schema_pb2 import ModelSummary

File = str | os.PathLike[str]

_YEAR = 365 * 24 * 3600


@dataclass(frozen=True)
class ListedModel:
    name: str
    default_version: int
    versions: list[int]


@dataclass(frozen=True)
class Model:
    """One version of a served model. `summary` holds all that `farpoint inspect` shows."""

    name: str
    version: int
    versions: list[int]
    summary: ModelSummary
    logs_rows: bool = False

    @property
    def features(self) -> list[str]:
        return [feature.name for feature in self.summary.schema.features]


class Client:
    """A connection to one server or to several replicas. Threads may share it.

    Args:
        server: HOST:PORT, or several in a list or joined by commas. Calls take turns over them.
        tls: Use TLS. Each of the other `tls_` arguments implies it.
        tls_ca: A PEM file of authorities; gRPC's own by default.
        tls_cert, tls_key: PEM files, for mutual TLS.
        tls_server_name: The name in the server's certificate, if it is not HOST.
        token, token_file: The bearer token, or a file that holds it.
        deadline: Seconds for each call or batch, retries included.
        retries: Further rounds of the replicas while none is available.
        batch_rows: The most rows in one request. Wide rows go in smaller batches.
    """

    def __init__(
        self,
        server: str | Sequence[str] = "localhost:50051",
        *,
        tls: bool = False,
        tls_ca: File | None = None,
        tls_cert: File | None = None,
        tls_key: File | None = None,
        tls_server_name: str | None = None,
        token: str | None = None,
        token_file: File | None = None,
        deadline: float = 30,
        retries: int = 5,
        batch_rows: int = 8192,
    ) -> None:
        parts = server.split(",") if isinstance(server, str) else server
        addresses = [part.strip() for part in parts if part.strip()]
        if not addresses or any(part.startswith(("http://", "https://")) for part in addresses):
            raise ValueError(f"the server is {server!r}; give it as HOST:PORT")
        if (tls_cert is None) != (tls_key is None):
            raise ValueError("tls_cert and tls_key go together; give both or neither")
        if not 0 < deadline < _YEAR:
            raise ValueError("the deadline must be above zero and under a year")
        if not (retries >= 0 and batch_rows > 0):
            raise ValueError("batch_rows must be positive, and retries not negative")
        credentials = None
        if tls or tls_ca or tls_cert or tls_server_name:
            pems = (file and Path(file).read_bytes() for file in (tls_ca, tls_key, tls_cert))
            credentials = grpc.ssl_channel_credentials(*pems)
        self._replicas = Replicas(
            addresses, credentials, tls_server_name, _token(token, token_file), deadline, retries
        )
        self._batch_rows = batch_rows
        self._inputs: dict[str, Inputs] = {}
        self._id_columns: dict[str, list[str]] = {}
        self._array_columns: dict[tuple[str, int | None], list[str]] = {}

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._replicas.close()

    def list_models(self) -> list[ListedModel]:
        reply = self._replicas.call("ListModels", pb.ListModelsRequest(), pb.ListModelsResponse)
        return [ListedModel(m.name, m.default_version, list(m.versions)) for m in reply.models]

    def get_model(self, model: str) -> Model:
        """Describes `model`, which is "name" or "name@version"."""
        name, version = _parse_model(model)
        request = pb.GetModelRequest(model=name, version=version)
        reply = self._replicas.call("GetModel", request, pb.GetModelResponse)
        return Model(
            reply.model, reply.version, list(reply.versions), reply.summary, reply.logs_rows
        )

    def predict(
        self,
        model: str,
        data: pd.DataFrame | Mapping[str, Any] | npt.ArrayLike,
        *,
        columns: Sequence[str] | None = None,
        ids: str | Iterable[Any] | None = None,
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
    ) -> pd.DataFrame:
        """Answers every row of `data` from one version of `model`, "name" or "name@version".

        The columns of a DataFrame or an Arrow table, and the keys of dictionaries, are matched by
        name. Those of an array are `columns`, or else the model's features in the order that this
        client first saw. With `allow_missing`, any column may have a gap.

        `ids` names the column of the rows' IDs, or lists them, and they come back in a column `id`.
        Without it, a server that logs rows is sent the column "id", or the model's identifier.

        The result has the columns of `farpoint predict` and the index of `data`; its `attrs` hold
        the model, version and checksum. A bad row raises nothing: its `error` says why, and its
        `is_ood` is true.
        """
        name, version = _parse_model(model)
        request = pb.PredictRequest(
            model=name,
            version=version,
            false_alarm_rate=false_alarm_rate,
            interval_level=interval_level,
            detail=detail,
            explain=explain,
            allow_missing=allow_missing,
            why=why,
            similar=similar,
            quantiles=levels(quantiles),
            above=levels(above),
            sets=sets,
            costs=costs_by_name(costs),
            review_cost=review_cost,
        )
        data = _tables.rereadable(data)
        # The model is asked what it takes only at first, and when an answer shows it has changed.
        known = self._inputs.get(model)
        first = known or self._look_up(model)
        request.id_column, texts = self._find_ids(model, data, ids)

        def ask(inputs: Inputs) -> pd.DataFrame:
            return self._ask(request, inputs, data, columns, texts, echo=ids is not None)

        if known is None:
            return ask(first)
        try:
            answers = ask(known)
        except InvalidRequestError:
            if (inputs := self._look_up(model)).schema == known.schema:
                raise
        else:
            if answers.attrs["checksum"] == known.checksum:
                return answers
            if (inputs := self._look_up(model)).schema == known.schema:
                return answers
        return ask(inputs)

    def feedback(
        self,
        model: str,
        data: pd.DataFrame | Mapping[str, Any] | npt.ArrayLike,
        targets: pd.DataFrame | npt.ArrayLike | None = None,
        *,
        columns: Sequence[str] | None = None,
        allow_missing: bool = False,
    ) -> pd.DataFrame:
        """Has the server score every loaded version, or "name@version", for its metrics.

        `data` is as for `predict`. The true targets are its columns of their names, or else
        `targets`, in the order of its rows. A row with a gap there is not scored.

        The result has a row for each version and target, with the columns of `farpoint feedback`,
        and `error` if a version could not read the data. `attrs["errors"]` says why the default
        version could not score a row, by the row's position.
        """
        name, version = _parse_model(model)
        data = _tables.rereadable(data)
        served = self.get_model(model)
        schema = served.summary.schema
        if not schema.targets:
            raise InvalidRequestError(f"{name!r} is a guard, which has no target to score")
        others = [v for v in served.versions if version is None and v != served.version]
        summaries = [served.summary, *(self.get_model(f"{name}@{v}").summary for v in others)]
        columns = columns or self._array_columns.setdefault((name, version), served.features)
        try:
            inputs = _feedback.inputs_of_all(summaries)
            rows, _, batches = self._pack(inputs, data, columns, allow_missing)
        except InvalidRequestError:  # The server then says which versions lack a column.
            rows, _, batches = self._pack(Inputs(served.summary), data, columns, allow_missing)
        source, names = (data, columns) if targets is None else (targets, schema.targets)
        truth = _tables.as_table(source, _feedback.targets_as_inputs(served.summary), names, False)
        if truth.rows != rows:
            raise InvalidRequestError(f"there are {truth.rows} targets for {rows} rows")
        unreadable: dict[int, str] = {}
        labels = [_packing.pack_column(*column, unreadable) for column in truth.columns]

        replies = []
        errors: dict[int, str] = {}
        for part, packed in batches:
            request = pb.FeedbackRequest(
                model=name, version=version, packed=packed, allow_missing=allow_missing
            )
            for label in labels:
                request.targets.add(
                    name=label.name, numbers=label.numbers[part], texts=label.texts[part]
                )
            for row, error in unreadable.items():
                if part.start <= row < part.stop:
                    request.packed.errors[row - part.start] = error
            replies.append(self._replicas.call("Feedback", request, pb.FeedbackResponse))
            errors |= {part.start + entry.row: entry.error for entry in replies[-1].errors}
        scores = _feedback.scores(replies, classes=bool(schema.classes))
        scores.attrs.update(model=name, version=replies[0].version, errors=errors)
        return scores

    def filter(
        self,
        model: str,
        data: Any,
        *,
        false_alarm_rate: float | None = None,
        allow_missing: bool = False,
    ) -> tuple[Any, pd.DataFrame]:
        """The ordinary rows of a table, unchanged, and the others with their reasons."""
        predict = functools.partial(
            self.predict,
            model,
            explain=_filter.INPUTS_BLAMED,
            false_alarm_rate=false_alarm_rate,
            allow_missing=allow_missing,
        )
        inputs = self._inputs.get(model) or self._look_up(model)
        return _filter.split(data, inputs.features, predict)

    def _look_up(self, model: str) -> Inputs:
        served = self.get_model(model)
        names = ["id", served.summary.schema.id_column] if served.logs_rows else []
        self._id_columns[model] = [name for name in names if name]
        inputs = self._inputs[model] = Inputs(served.summary)
        return inputs

    def _find_ids(
        self, model: str, data: Any, ids: str | Iterable[Any] | None
    ) -> tuple[str, list[str]]:
        """The name of their column, if they have one, and the IDs."""
        if ids is not None and not isinstance(ids, str):
            return "", _ids.as_texts(ids)
        for name in self._id_columns[model] if ids is None else [ids]:
            if (cells := _ids.column(data, name)) is not None:
                return name, _ids.as_texts(cells)
        if ids is not None:
            raise InvalidRequestError(f"ids is {ids!r}, but the data has no such column")
        return "", []

    def _pack(
        self, inputs: Inputs, data: Any, columns: Sequence[str], allow_missing: bool
    ) -> tuple[int, pd.Index | None, Iterator[tuple[slice, pb.PackedRows]]]:
        """The number of rows, their index, and each batch with the rows that it holds."""
        if inputs.schema.HasField("image"):
            pixels = _tables.as_pixels(data, inputs.schema)
            index = data.index if isinstance(data, pd.DataFrame) else None
            return len(pixels), index, _packing.pack_pixels(pixels, inputs, self._batch_rows)
        table = _tables.as_table(data, inputs, columns, allow_missing)
        return table.rows, table.index, _packing.pack_table(table, inputs, self._batch_rows)

    def _ask(
        self,
        options: pb.PredictRequest,
        inputs: Inputs,
        data: Any,
        columns: Sequence[str] | None,
        ids: list[str],
        echo: bool,
    ) -> pd.DataFrame:
        key = (options.model, options.version if options.HasField("version") else None)
        order = self._array_columns.setdefault(key, inputs.features)
        names = order if columns is None else columns
        rows, index, batches = self._pack(inputs, data, names, options.allow_missing)
        if (ids or echo) and len(ids) != rows:
            raise InvalidRequestError(f"there are {len(ids)} IDs for {rows} rows")

        replies: list[pb.PredictResponse] = []
        for part, packed in batches:
            packed.ids.extend(ids[part])
            request = pb.PredictRequest(packed=packed)
            request.MergeFrom(options)
            if replies:
                request.version = replies[0].version
            replies.append(self._replicas.call("Predict", request, pb.PredictResponse))
            if replies[-1].checksum != replies[0].checksum:
                raise ModelChangedError(
                    f"{options.model!r} changed between two batches; call again"
                )
        answers, first = _packing.unpack(replies, index), replies[0]
        if echo:
            answers.insert(0, "id", [each for reply in replies for each in reply.ids])
        answers.attrs.update(model=options.model, version=first.version, checksum=first.checksum)
        return answers


def _parse_model(model: str) -> tuple[str, int | None]:
    name, at, version = model.rpartition("@")
    if not at:
        return model, None
    if not version.isdecimal():
        raise InvalidRequestError(f"{model!r} is not NAME or NAME@VERSION with a whole number")
    return name, int(version)


def _token(token: str | None, token_file: File | None) -> str | None:
    if token_file is not None:
        if token is not None:
            raise ValueError("give token or token_file, not both")
        token = Path(token_file).read_text(encoding="utf-8-sig")
    if token is None:
        return None
    token = token.strip()
    if not token or not all("!" <= character <= "~" for character in token):
        raise ValueError("a token is one line of ASCII characters without spaces")
    return token
