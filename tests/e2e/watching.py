"""A real Prometheus with a fast clock, and steady traffic for it to watch."""

import contextlib
import json
import time
import urllib.parse
from concurrent.futures import ThreadPoolExecutor

import monitoring
from harness import fetch, free_address

from farpoint import Client, ModelNotFoundError

SPEEDUP = 40
WINDOW = 300 / SPEEDUP


class Prometheus:
    def __init__(self, spawn, folder, target):
        self.address = free_address()
        self.page = f"http://{self.address}/consoles/farpoint.html"
        self.running = spawn(*monitoring.prometheus_command(folder, self.address, target, SPEEDUP))
        self.running.wait_for_log("ready to receive web requests")

    def query(self, text):
        url = f"http://{self.address}/api/v1/query?{urllib.parse.urlencode({'query': text})}"
        return json.loads(fetch(url))["data"]["result"]

    def by(self, label, text):
        return {series["metric"][label]: float(series["value"][1]) for series in self.query(text)}


@contextlib.contextmanager
def traffic(server, sources):
    """Keeps sending each model the rows of its function in `sources`, which may be changed."""

    def send():
        with Client(server.address) as client:
            while sources:
                for model, rows in list(sources.items()):
                    with contextlib.suppress(ModelNotFoundError):
                        client.predict(model, rows())
                time.sleep(0.1)

    with ThreadPoolExecutor() as pool:
        sender = pool.submit(send)
        try:
            yield sources
        finally:
            sources.clear()
    sender.result()
