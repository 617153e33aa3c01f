"""A program written against release 0.1's Python client: caller.py HOST:PORT.

The server has tests/released/1/ddgp.farpoint.
"""

import sys

import numpy as np
import pandas as pd

import farpoint
from farpoint.v1 import prediction_pb2, schema_pb2

ERRORS = {
    farpoint.AuthenticationError: Exception,
    farpoint.DeadlineExceededError: TimeoutError,
    farpoint.InvalidRequestError: ValueError,
    farpoint.LimitExceededError: Exception,
    farpoint.ModelChangedError: Exception,
    farpoint.ModelNotFoundError: LookupError,
    farpoint.UnavailableError: ConnectionError,
}
for error, builtin in ERRORS.items():
    assert issubclass(error, farpoint.FarpointError)
    assert issubclass(error, builtin)


def raised(call):
    try:
        call()
    except farpoint.FarpointError as error:
        return type(error)


unused = dict.fromkeys(["tls_ca", "tls_cert", "tls_key", "tls_server_name", "token", "token_file"])
with farpoint.Client(
    server=[sys.argv[1]], tls=False, deadline=60, retries=1, batch_rows=2, **unused
) as client:
    assert client.list_models() == [farpoint.ListedModel("ddgp", 1, [1])]
    model = client.get_model("ddgp@1")
    assert isinstance(model, farpoint.Model)
    assert (model.name, model.version, model.versions) == ("ddgp", 1, [1])
    assert model.features == ["a", "b", "colour"]
    assert model.summary.schema.task == schema_pb2.TASK_REGRESSION

    table = {"colour": ["red", "green", "pink", "red"], "a": [0.3, -0.8, 0, None]}
    frame = pd.DataFrame(table | {"b": [0.1, np.nan, 0, 0]}, index=list("wxyz"))
    answers = client.predict(
        "ddgp", frame, false_alarm_rate=0.1, interval_level=0.5, detail=True, explain=1
    )
    assert list(answers.index) == list("wxyz")
    assert [answers.attrs[key] for key in ("model", "version", "checksum")] == [
        "ddgp",
        1,
        "a5ee90c3",
    ]
    assert np.isclose(answers["mean"]["w"], 0.7271, rtol=0.01, atol=1e-3)
    assert answers["imputed"]["x"] == 1
    assert answers["ood_features"]["y"] == "colour"
    assert list(answers["is_ood"][["w", "y", "z"]]) == [False, True, True]
    assert '"a"' in answers["error"]["z"]
    assert answers["variance_nonparametric_layer_1"]["w"] > 0

    row = {"a": 0.3, "b": 0.1, "colour": "red"}
    for same in (
        client.predict("ddgp", row),
        client.predict("ddgp", [row]),
        client.predict("ddgp", {name: [value] for name, value in row.items()}),
        client.predict("ddgp", np.array([[0.3, 0.1, "red"]], dtype=object)),
        client.predict(model="ddgp", data=[["red", 0.1, 0.3]], columns=["colour", "b", "a"]),
    ):
        assert list(same["mean"]) == [answers["mean"]["w"]]

    assert raised(lambda: client.get_model("other")) is farpoint.ModelNotFoundError
    assert raised(lambda: client.predict("ddgp", frame[["b"]])) is farpoint.InvalidRequestError

farpoint.Client(sys.argv[1]).close()
assert prediction_pb2.PredictRequest(model="ddgp").SerializeToString() == b"\n\x04ddgp"
