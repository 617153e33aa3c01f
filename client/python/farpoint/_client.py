import functools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import grpc
import numpy.typing as npt
import pandas as pd

from farpoint import _filter, _packing, _tables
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
        return Model(reply.model, reply.version, list(reply.versions), reply.summary)

    def predict(
        self,
        model: str,
        data: pd.DataFrame | Mapping[str, Any] | npt.ArrayLike,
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
    ) -> pd.DataFrame:
        """Answers every row of `data` from one version of `model`, "name" or "name@version".

        The columns of a DataFrame or an Arrow table, and the keys of dictionaries, are matched by
        name. Those of an array are `columns`, or else the model's features in the order that this
        client first saw. With `allow_missing`, any column may have a gap.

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
        if known is None:
            return self._ask(request, self._look_up(model), data, columns)
        try:
            answers = self._ask(request, known, data, columns)
        except InvalidRequestError:
            if (inputs := self._look_up(model)).schema == known.schema:
                raise
        else:
            if answers.attrs["checksum"] == known.checksum:
                return answers
            if (inputs := self._look_up(model)).schema == known.schema:
                return answers
        return self._ask(request, inputs, data, columns)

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
        inputs = self._inputs[model] = Inputs(self.get_model(model).summary)
        return inputs

    def _ask(
        self, options: pb.PredictRequest, inputs: Inputs, data: Any, columns: Sequence[str] | None
    ) -> pd.DataFrame:
        if inputs.schema.HasField("image"):
            index = data.index if isinstance(data, pd.DataFrame) else None
            pixels = _tables.as_pixels(data, inputs.schema)
            batches = _packing.pack_pixels(pixels, inputs, self._batch_rows)
        else:
            key = (options.model, options.version if options.HasField("version") else None)
            order = self._array_columns.setdefault(key, inputs.features)
            names = order if columns is None else columns
            table = _tables.as_table(data, inputs, names, options.allow_missing)
            index = table.index
            batches = _packing.pack_table(table, inputs, self._batch_rows)

        replies: list[pb.PredictResponse] = []
        for packed in batches:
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
