"""Helpers for tests that run real programs. conftest.py offers most of them as fixtures."""

import contextlib
import csv
import http.client
import io
import json
import os
import re
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("FARPOINT", ROOT / "build/farpoint")).resolve()
SHARED = Path(os.environ.get("FARPOINT_SHARED", ROOT.parent / "shared"))
TOOLS = Path(os.environ.get("FARPOINT_TOOLS", ROOT / "build/tools"))

# Seconds. Only a test that is failing waits this long.
PATIENCE = 120


def run(*command, status=0, **options):
    """Runs a command to its end and checks its exit status, unless `status` is None."""
    options.setdefault("text", not isinstance(options.get("input"), bytes))
    options.setdefault("timeout", 5 * PATIENCE)
    result = subprocess.run([str(word) for word in command], capture_output=True, **options)
    assert status in (None, result.returncode), f"{result.args}\n{result.stdout}\n{result.stderr}"
    return result


def wait_for(condition, what):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value


def free_address():
    """A loopback address, for a program that cannot choose its own port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


def fetch(url, headers=None, tls=None):
    handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls)
    request = urllib.request.Request(url, headers=headers or {})
    with urllib.request.build_opener(*handlers).open(request, timeout=PATIENCE) as reply:
        return reply.read().decode()


def write_rows(path, rows):
    """Saves dictionaries as CSV."""
    lines = [rows[0].keys(), *(row.values() for row in rows)]
    path.write_text("".join(",".join(map(str, line)) + "\n" for line in lines))
    return path


def csv_rows(text):
    return list(csv.DictReader(io.StringIO(text)))


class Process:
    """A program in the background, with all its output in a file."""

    def __init__(self, command, log_path, **options):
        self.log_path = log_path
        options.setdefault("stdin", subprocess.DEVNULL)
        with log_path.open("w") as log:
            self.process = subprocess.Popen(
                [str(word) for word in command], stdout=log, stderr=log, **options
            )

    @property
    def log(self):
        return self.log_path.read_text()

    def wait_for_log(self, pattern):
        """Returns the match of a regular expression, once the output has one."""

        def search():
            running = self.process.poll() is None
            match = re.search(pattern, self.log)
            assert match or running, f"{self.process.args} ended:\n{self.log}"
            return match

        return wait_for(search, f"{pattern!r} in {self.log_path}")

    def stop(self):
        """Sends SIGTERM and returns the exit status."""
        self.process.terminate()
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()


class Server(Process):
    """`farpoint serve`, ready to answer at `address`."""

    def wait_until_ready(self):
        self.address = self.wait_for_log(r"serving gRPC on (\S+)\s")[1]
        self.metrics_address = self.wait_for_log(r"metrics are at http://(\S+)/metrics")[1]
        found = re.search(r"serving HTTP on (\S+)", self.log)
        self.http_address = found and found[1]

    def http(self, path, body=None, headers=None, tls=None):
        """The status and the JSON of a GET, or with a body of a POST."""
        if tls:
            connection = http.client.HTTPSConnection(
                self.http_address, timeout=PATIENCE, context=tls
            )
        else:
            connection = http.client.HTTPConnection(self.http_address, timeout=PATIENCE)
        with contextlib.closing(connection):
            data = json.dumps(body) if isinstance(body, dict | list) else body
            connection.request("GET" if body is None else "POST", path, data, headers or {})
            reply = connection.getresponse()
            return reply.status, json.loads(reply.read())

    def megabytes(self, field="VmHWM"):
        """The most memory that it has held so far."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(rf"{field}:\s*(\d+)", status)[1]) / 1024

    def metrics(self):
        return fetch(f"http://{self.metrics_address}/metrics")

    def metric(self, name, **labels):
        """The sum of the series of `name` that have these labels."""
        wanted = [f"{key}={json.dumps(str(value))}" for key, value in labels.items()]
        series = re.findall(rf"^{name}(\{{.*\}})? (\S+)$", self.metrics(), re.MULTILINE)
        return sum(float(value) for has, value in series if all(w in has for w in wanted))
