"""TLS, mutual TLS and the bearer token, on every method of both protocols."""

import contextlib
import http.client
import json
import os
import queue
import re
import shutil
import ssl
import urllib.error

import grpc
import pytest
from harness import ROOT, fetch, run, wait_for

from farpoint import AuthenticationError, Client, FarpointError, UnavailableError

TOKEN, FRESH = "a-s3cret-t0ken-0123", "a-fresh-t0ken-4567"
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
    return serve(pump_model, *flags.split(), "--token-file", "token", http=True, cwd=keys)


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


@pytest.mark.parametrize("token", [False, True], ids=["open", "token"])
@pytest.mark.parametrize("kind", ["plain", "tls", "mutual"])
def test_every_way_to_start_answers_and_keeps_training_values_to_its_callers(
    kind, token, serve, train, paints, keys
):
    flags, options = [], {}
    if kind != "plain":
        flags += ["--tls-cert", "server.pem", "--tls-key", "server.key"]
        options |= {"tls_ca": keys / "server.pem"}
    if kind == "mutual":
        flags += ["--tls-client-ca", "client.pem"]
        options |= {"tls_cert": keys / "client.pem", "tls_key": keys / "client.key"}
    if token:
        flags += ["--token-file", "token"]
        options |= {"token": TOKEN}
    server = serve(train(paints, "cost"), *flags, http=True, cwd=keys)
    tls = None if kind == "plain" else https(keys, identity="client" if kind == "mutual" else None)
    header = {"Authorization": f"Bearer {TOKEN}"} if token else {}
    rows = [{"size": 1.0, "colour": "green", "depth": 2.0}]
    with Client(server.address, **options) as client:
        mean = client.predict("model", rows)["mean"][0]
    reply = server.http("/v1/models/model:predict", {"rows": rows}, header, tls)[1]
    assert reply["predictions"][0]["mean"] == mean == pytest.approx(13, abs=1)

    def reveals(page):
        assert 'farpoint_rows_total{model="model",version="1"} 2' in page
        found = {word in page for word in ("green", "colour", "cost", "≤", "entropy", "withheld 0")}
        assert len(found) == 1
        return found.pop()

    assert reveals(server.metrics()) == (not token and kind != "mutual")
    scheme = "https" if tls else "http"
    assert reveals(fetch(f"{scheme}://{server.http_address}/metrics", header, tls))
    if token:
        assert reveals(fetch(f"http://{server.metrics_address}/metrics", header))
        assert server.http("/metrics", tls=tls)[0] == 401
        with pytest.raises(urllib.error.HTTPError, match="401"):
            fetch(f"http://{server.metrics_address}/metrics", {"Authorization": "Bearer x"})


def test_a_token_that_is_cut_short_is_refused(farpoint, pump_model, tmp_path):
    (tmp_path / "token").write_text(TOKEN[:11])
    refusal = farpoint("serve", pump_model, "--token-file", tmp_path / "token", status=1).stderr
    assert "cut short" in refusal
    assert TOKEN[:11] not in refusal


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


def https(keys, authority="server", identity="client"):
    context = ssl.create_default_context(cafile=keys / f"{authority}.pem")
    if identity:
        context.load_cert_chain(keys / f"{identity}.pem", keys / f"{identity}.key")
    return context


def test_http_has_the_same_tls_and_token(server, keys):
    tls = https(keys)
    paths = ["/v1/models", "/v1/models/pump", "/v2", "/v2/models/pump", "/v2/models/pump/ready"]
    requests = [(path, None) for path in paths]
    requests += [(f"/v1/models/pump:{verb}", {"rows": []}) for verb in ("predict", "feedback")]
    requests += [("/v2/models/pump/infer", {})]

    def statuses(token):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return [server.http(path, body, headers, tls)[0] for path, body in requests]

    assert statuses(TOKEN) == [200] * 7 + [400]
    for token in (None, TOKEN[:-1], TOKEN + "x"):
        assert statuses(token) == [401] * 8
    assert server.metric("farpoint_requests_total", code="UNAUTHENTICATED") == 3 * 7
    for path in ("/v2/health/live", "/v2/health/ready", "/openapi.json"):
        assert server.http(path, tls=tls)[0] == 200
    for other in (None, https(keys, identity=None), https(keys, identity="stranger")):
        with pytest.raises((OSError, http.client.HTTPException)):
            server.http("/v2/health/live", tls=other)


def test_the_printed_command_works_with_tls_and_a_token(server, keys):
    command = server.wait_for_log(r"try: (curl .*)\n")[1]
    assert TOKEN not in command
    printed = run("sh", "-c", command, cwd=keys, env={"PATH": os.environ["PATH"]}).stdout
    assert json.loads(printed)["predictions"][0]["error"] is None


def test_changed_files_are_taken_up_and_bad_ones_are_not(serve, pump_model, keys, tmp_path):
    for name in ("server.pem", "server.key", "token"):
        shutil.copy(keys / name, tmp_path)
    shutil.copy(keys / "client.pem", tmp_path / "authorities.pem")
    flags = "--tls-cert server.pem --tls-key server.key --tls-client-ca authorities.pem"
    flags += " --token-file token --poll-interval 0.01"
    server = serve(pump_model, *flags.split(), http=True, cwd=tmp_path)

    def works(authority, identity, token):
        """Whether new connections of both transports are answered."""
        options = {"tls_cert": keys / f"{identity}.pem", "tls_key": keys / f"{identity}.key"}
        options |= {"tls_ca": keys / f"{authority}.pem", "token": token, "retries": 0}
        answered = []
        with Client(server.address, **options) as client, contextlib.suppress(FarpointError):
            answered += client.list_models()
        with contextlib.suppress(OSError):
            header, tls = {"Authorization": f"Bearer {token}"}, https(keys, authority, identity)
            answered += server.http("/v1/models", None, header, tls)[1].get("models", [])
        return {0: False, 2: True}[len(answered)]

    def change(name, content, message):
        seen = server.log.count(message)
        (tmp_path / "next").write_bytes(content)
        (tmp_path / "next").rename(tmp_path / name)
        wait_for(lambda: server.log.count(message) > seen, message)

    channel, requests = secure(server, keys, "client"), queue.Queue()
    stream = channel.stream_stream(METHODS[1][0])(
        iter(requests.get, None), metadata=[("authorization", f"Bearer {TOKEN}")]
    )
    message = b"\x0a\x06\x0a\x04pump"
    requests.put(message)
    first = next(stream)

    pem = {name: (keys / f"{name}.pem").read_bytes() for name in ("server", "client", "stranger")}
    for cut in (0, 1, len(TOKEN) - 1):
        change("token", TOKEN[:cut].encode(), "the old token stays")
    change("server.pem", pem["server"] + pem["client"][:200], "server.pem is cut short")
    change("server.pem", pem["server"], "the new certificate is in use")
    change("authorities.pem", pem["stranger"] + pem["client"][:200], "authorities.pem is cut short")
    change("server.pem", pem["stranger"], "is not the key of")
    assert works("server", "client", TOKEN)

    change("authorities.pem", pem["server"], "is not the key of")
    change("server.key", (keys / "stranger.key").read_bytes(), "the new certificate is in use")
    change("token", FRESH.encode(), "the new token is in use")
    assert works("stranger", "server", FRESH)
    assert not works("server", "server", FRESH)
    assert not works("stranger", "client", FRESH)
    assert not works("stranger", "server", TOKEN)

    requests.put(message)
    assert next(stream) == first
    requests.put(None)
    assert list(stream) == []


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
