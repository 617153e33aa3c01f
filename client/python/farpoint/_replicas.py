"""Calls that take turns over replicas, and move on from one that is unavailable."""

import contextlib
import ipaddress
import itertools
import secrets
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import grpc

from farpoint._errors import from_status

Response = TypeVar("Response", bound=Any)

_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 1.0
# How a lost replica shows. Behind a proxy, a reply that is cut off has one of the last three.
_LOST = {grpc.StatusCode[name] for name in ("UNAVAILABLE", "UNKNOWN", "INTERNAL", "CANCELLED")}
_CHANNEL_OPTIONS = [
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.max_receive_message_length", -1),
    ("grpc.enable_retries", 0),  # Replicas.call retries.
    ("grpc.use_local_subchannel_pool", 1),
    # A restarted replica is found again within the retries; gRPC would wait up to two minutes.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 250),
    # A frozen or vanished replica is given up within the default deadline. The first is, despite
    # its name, the time that a connection may take.
    ("grpc.min_reconnect_backoff_ms", 5_000),
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 6_000),
    ("grpc.http2.ping_timeout_ms", 6_000),  # Newer versions go by this one.
    # Replicas that replace others behind one name are found within the retries, and not after 30 s.
    ("grpc.dns_min_time_between_resolutions_ms", 250),
]


def _is_loopback(address: str) -> bool:
    """The address may follow dns:///."""
    host = address.rpartition("/")[2].rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _connect(
    address: str, credentials: grpc.ChannelCredentials | None, server_name: str | None
) -> grpc.Channel:
    options = _CHANNEL_OPTIONS.copy()
    if server_name:
        options.append(("grpc.ssl_target_name_override", server_name))
    if _is_loopback(address):  # To a proxy, that is another machine.
        options.append(("grpc.enable_http_proxy", 0))
    if credentials:
        return grpc.secure_channel(address, credentials, options)
    return grpc.insecure_channel(address, options)


class Replicas:
    def __init__(
        self,
        addresses: Sequence[str],
        credentials: grpc.ChannelCredentials | None,
        server_name: str | None,
        token: str | None,
        deadline: float,
        retries: int,
    ) -> None:
        self._channels = [(each, _connect(each, credentials, server_name)) for each in addresses]
        self._metadata = [("authorization", f"Bearer {token}")] if token else []
        self._deadline = deadline
        self._retries = retries
        # Each method has its own turns, or a GetModel before each Predict would leave replicas
        # idle. Short-lived clients must not all begin with the same one.
        start = secrets.randbelow(len(addresses))
        self._turns: dict[str, Iterator[int]] = defaultdict(lambda: itertools.count(start))

    def close(self) -> None:
        for _, channel in self._channels:
            channel.close()

    def call(self, method: str, request: Any, response: type[Response]) -> Response:
        """Calls the next replica, then the ones after it, pausing once all have failed."""
        end = time.monotonic() + self._deadline
        payload = request.SerializeToString()
        # A new version reaches the replicas one by one.
        pinned = hasattr(request, "version") and request.HasField("version")
        passing = _LOST | {grpc.StatusCode.NOT_FOUND} if pinned else _LOST
        first, tries, pause = next(self._turns[method]), 0, _FIRST_PAUSE
        while True:
            address, channel = self._channels[(first + tries) % len(self._channels)]
            send = channel.unary_unary(f"/farpoint.v1.PredictionService/{method}")
            try:
                reply = send(payload, timeout=end - time.monotonic(), metadata=self._metadata)
                return response.FromString(reply)
            except grpc.RpcError as error:
                tries += 1
                rounds, untried = divmod(tries, len(self._channels))
                spent = rounds > self._retries or time.monotonic() + pause >= end
                if error.code() not in passing or (spent and not untried):
                    raise from_status(error.code(), f"{address}: {error.details()}") from None
            if not untried:
                self._pause_until(time.monotonic() + pause)
                pause = min(2 * pause, _LONGEST_PAUSE)

    def _pause_until(self, end: float) -> None:
        """gRPC reconnects only while a thread waits on it, so a sleep would miss a restart."""
        for _, channel in self._channels:
            check = channel.unary_unary("/grpc.health.v1.Health/Check")
            with contextlib.suppress(grpc.RpcError):
                check(b"", timeout=end - time.monotonic(), wait_for_ready=True)
        time.sleep(max(0, end - time.monotonic()))
