"""TLS, mutual TLS and the bearer token, on every method of both protocols."""

import re

import grpc
import pytest
from harness import ROOT, fetch, run

from farpoint import AuthenticationError, Client, UnavailableError

TOKEN = "s3cret-t0ken"
PROBES = {"ServerLive", "ServerReady"}
METHODS = [
    (f"/{service}/{name}", name)
    for service, proto in [
        ("farpoint.v1.PredictionService", "farpoint/v1/prediction.proto"),
        ("inference.GRPCInferenceService", "inference/inference.proto"),
    ]
    for name in re.findall(r"rpc (\w+)", (ROOT / "proto" / proto).read_text())
]


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """Self-signed certificates, each its own authority, and a token."""
    folder = tmp_path_factory.mktemp("keys")
    for name in ("server", "client", "stranger"):
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 "
            f"-subj /CN={name} -addext subjectAltName=IP:127.0.0.1,DNS:{name}.test "
            f"-keyout {name}.key -out {name}.pem"
        )
        run(*command.split(), cwd=folder)
    (folder / "token").write_text(TOKEN + "\r\n")
    return folder


@pytest.fixture
def server(serve, pump_model, keys):
    flags = "--tls-cert server.pem --tls-key server.key --tls-client-ca client.pem"
    return serve(pump_model, *flags.split(), "--token-file", "token", cwd=keys)


def codes(channel, token):
    """The status of each method, for a request that names the model, as field 1 always does."""
    metadata = [("authorization", f"Bearer {token}")] if token else []
    named = b"\x0a\x04pump"
    with channel:
        return {
            name: channel.stream_unary(path)
            .future(iter([b"\x0a\x06" + named if "Stream" in name else named]), metadata=metadata)
            .code()
            .name
            for path, name in METHODS
        }


def secure(server, keys, identity):
    names = ["server.pem", *([f"{identity}.key", f"{identity}.pem"] if identity else [])]
    credentials = grpc.ssl_channel_credentials(*((keys / name).read_bytes() for name in names))
    return grpc.secure_channel(server.address, credentials)


def test_only_the_right_token_passes(server, keys):
    allowed = codes(secure(server, keys, "client"), TOKEN)
    assert allowed.pop("ModelInfer") == "INVALID_ARGUMENT"  # It has no tensor.
    assert set(allowed.values()) == {"OK"}
    for token in (None, "wrong", TOKEN[:-1], TOKEN[:-1] + "x", TOKEN + "x"):
        assert codes(secure(server, keys, "client"), token) == {
            name: "OK" if name in PROBES else "UNAUTHENTICATED" for _, name in METHODS
        }
    assert server.metric("farpoint_requests_total", code="UNAUTHENTICATED") == 5 * 8
    assert TOKEN[:-1] not in server.log


def test_plaintext_and_unknown_clients_are_refused_while_probes_work(server, keys):
    channels = [secure(server, keys, identity) for identity in (None, "stranger")]
    for channel in [*channels, grpc.insecure_channel(server.address)]:
        assert set(codes(channel, TOKEN).values()) == {"UNAVAILABLE"}
    assert fetch(f"http://{server.metrics_address}/readyz") == "ready\n"


def test_both_clients_can_connect(server, keys, farpoint):
    tls = {"tls_ca": keys / "server.pem", "tls_cert": keys / "client.pem"}
    tls |= {"tls_key": keys / "client.key", "tls_server_name": "server.test", "retries": 0}
    options = tls | {"token_file": keys / "token"}
    with Client(server.address, **options) as client:
        checksum = client.get_model("pump").summary.checksum
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    assert checksum in farpoint("inspect", "pump", "--server", server.address, *flags).stdout

    with Client(server.address, **tls) as client, pytest.raises(AuthenticationError):
        client.list_models()
    impostor = options | {"tls_server_name": "other.test"}
    with Client(server.address, **impostor) as client, pytest.raises(UnavailableError):
        client.list_models()


def test_a_key_with_a_passphrase_is_named_as_the_cause(keys, farpoint, pump_model, tmp_path):
    locked = tmp_path / "locked.key"
    run(
        "openssl",
        "pkey",
        "-in",
        keys / "server.key",
        "-aes128",
        "-passout",
        "pass:x",
        "-out",
        locked,
    )
    flags = ["--tls-cert", keys / "server.pem", "--tls-key", locked]
    assert "needs a passphrase" in farpoint("serve", pump_model, *flags, status=1).stderr
