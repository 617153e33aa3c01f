"""Callers that misbehave, each in one way, for the soak and the tests. They call only loopback."""

import contextlib
import functools
import gzip
import socket
import struct
from collections.abc import Iterator, Mapping

PREDICT = "/farpoint.v1.PredictionService/Predict"
STREAM = "/farpoint.v1.PredictionService/PredictStream"
REFLECT = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
PATIENCE = 120  # Seconds.

_DATA, _HEADERS, _RESET, _SETTINGS, _PING, _GOAWAY, _WINDOW_UPDATE = 0, 1, 3, 4, 6, 7, 8
_END_STREAM, _ACK, _END_HEADERS = 1, 1, 4


def connect(address: str) -> socket.socket:
    host, _, port = address.rpartition(":")
    if not host.startswith("127."):
        raise ValueError(f"{address} is not loopback")
    return socket.create_connection((host, int(port)), PATIENCE)


@contextlib.contextmanager
def silent_connections(address: str, count: int) -> Iterator[list[socket.socket]]:
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(connect(address)) for _ in range(count)]


@functools.cache
def gzip_bomb(megabytes: int) -> bytes:
    """About a thousandth of the size that it inflates to."""
    return gzip.compress(bytes(10**6)) * megabytes


def field(number: int, content: bytes) -> bytes:
    """A Protobuf field that holds a message or text."""
    size, length = len(content), b""
    while size > 127:
        size, length = size >> 7, length + bytes([size & 127 | 128])
    return bytes([number << 3 | 2]) + length + bytes([size]) + content


def empty_rows(model: str, count: int) -> bytes:
    return field(1, model.encode()) + field(3, b"") * count


def post(address: str, path: str, body: bytes, headers: Mapping[str, object]) -> socket.socket:
    """Sends an HTTP request, which `headers` may say is longer, and reads nothing."""
    fields: dict[str, object] = {"Content-Length": len(body), **headers}
    lines = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
    connection = connect(address)
    with contextlib.suppress(ConnectionError):
        connection.sendall(f"POST {path} HTTP/1.1\r\nHost: x\r\n{lines}\r\n".encode() + body)
    return connection


class RawCall:
    """A gRPC call that can break off in a message, and takes no more than 64 KiB of a reply."""

    def __init__(self, address: str, path: str, headers: Mapping[str, str]) -> None:
        self._socket = connect(address)
        self._file = self._socket.makefile("rb")
        self._windows = [65535, 65535]  # Of the connection, and of the stream.
        self.ending: bytes | None = None  # The last frame, with any message in the clear.
        self.answered = False
        fields = {":method": "POST", ":scheme": "http", ":path": path, ":authority": "x"}
        fields |= {"content-type": "application/grpc", "te": "trailers", **headers}
        block = "".join(f"\0{chr(len(k))}{k}{chr(len(v))}{v}" for k, v in fields.items())
        self._socket.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
        self._write(_SETTINGS, 0, 0, b"")
        self._write(_HEADERS, _END_HEADERS, 1, block.encode())

    def close(self) -> None:
        self._file.close()
        self._socket.close()

    def begin_message(self, size: int, compressed: bool = False) -> None:
        self.send(struct.pack(">?I", compressed, size))

    def send_message(self, message: bytes, compressed: bool = False) -> None:
        self.begin_message(len(message), compressed)
        self.send(message)

    def send(self, data: bytes) -> None:
        """Returns early if the server ends the call."""
        rest = memoryview(data)
        while rest and self.ending is None:
            if size := min(len(rest), 16384, *self._windows):
                self._write(_DATA, 0, 1, rest[:size].tobytes())
                self._windows = [window - size for window in self._windows]
                rest = rest[size:]
            else:
                self._read()

    def wait(self, until_answered: bool = True) -> bytes | None:
        """Waits for the call to end, or its reply to begin."""
        while self.ending is None and not (until_answered and self.answered):
            self._read()
        return self.ending

    def _write(self, kind: int, flags: int, stream: int, payload: bytes) -> None:
        head = len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream)
        try:
            self._socket.sendall(head + payload)
        except ConnectionError:
            self.ending = b""

    def _read(self) -> None:
        try:
            high, low, kind, flags, stream = struct.unpack(">BHBBI", self._file.read(9))
            payload = self._file.read(high << 16 | low)
        except (ConnectionError, struct.error):
            self.ending = b""
            return
        if kind == _WINDOW_UPDATE:
            self._windows[stream] += int.from_bytes(payload, "big")
        elif kind in (_SETTINGS, _PING) and not flags & _ACK:
            self._write(kind, _ACK, 0, payload if kind == _PING else b"")
        elif kind in (_RESET, _GOAWAY) or (kind == _HEADERS and flags & _END_STREAM):
            self.ending = payload
        self.answered |= kind == _DATA
