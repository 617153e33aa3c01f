"""A Chromium that stays open, driven over the pipes of its DevTools protocol."""

import base64
import itertools
import json
import os
import select
import subprocess

from harness import PATIENCE, wait_for

FLAGS = ["--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-quic"]
FLAGS += ["--no-first-run", "--disable-sync", "--disable-background-networking"]
FLAGS += ["--disable-component-update", "--no-proxy-server", "--lang=en-US", "--hide-scrollbars"]
FLAGS += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
FLAGS += ["--no-sandbox"] if os.geteuid() == 0 else []


class Browser:
    """One tab. `errors` holds what its scripts threw, and any dialog that they opened."""

    def __init__(self, folder):
        # Chromium reads commands from descriptor 3, and answers on 4.
        shell = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh"]
        self.process = subprocess.Popen(
            [*shell, "chromium", *FLAGS, f"--user-data-dir={folder}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self.errors, self.unread, self.ids, self.session = [], b"", itertools.count(1), {}
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **tab, flatten=True)
        self.call("Runtime.enable")
        self.call("Page.enable")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.terminate()
        self.process.communicate(timeout=PATIENCE)

    def call(self, method, **params):
        command = {"id": next(self.ids), "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(command).encode() + b"\0")
        while (message := self.receive()).get("id") != command["id"]:
            if message.get("method") in ("Runtime.exceptionThrown", "Page.javascriptDialogOpening"):
                self.errors.append(message["params"])
        assert "error" not in message, message
        return message["result"]

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE)[0], "Chromium hangs"
            more = self.process.stdout.read(1 << 20)
            assert more, "Chromium ended"
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def run(self, script):
        """The value of a JavaScript expression."""
        reply = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def open(self, url, width=1280):
        size = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.run("window.old = true")
        self.call("Page.navigate", url=url)
        wait_for(lambda: self.run("!window.old && document.readyState === 'complete'"), url)

    def each(self, selector, value="node.innerText"):
        """The value of an expression for each `node` that a CSS selector finds."""
        return self.run(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(node => {value})"
        )

    def card(self, title, value="node.innerText"):
        """The value of an expression for the card or tile whose text begins with this title."""
        found = f"node.firstElementChild.textContent === {json.dumps(title)}"
        hits = self.each(".card, .tile", f"{found} ? [{value}] : []")
        [[one]] = filter(None, hits)
        return one

    def table(self, title):
        """The texts of the cells of a card's table, by row."""
        rows = "[...node.querySelectorAll('tr')]"
        return self.card(title, f"{rows}.map(row => [...row.cells].map(cell => cell.innerText))")

    def scrolls_sideways(self):
        return self.run(
            "document.documentElement.scrollWidth > document.documentElement.clientWidth"
        )

    def screenshot(self, path):
        page = self.call("Page.getLayoutMetrics")["cssContentSize"] | {"scale": 1}
        image = self.call("Page.captureScreenshot", clip=page, captureBeyondViewport=True)
        path.write_bytes(base64.b64decode(image["data"]))
