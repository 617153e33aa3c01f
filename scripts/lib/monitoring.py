"""Runs deploy/prometheus against one local server, with a faster clock."""

import re
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2] / "deploy/prometheus"

# A window, a wait or an interval.
DURATION = re.compile(r"(\[|for: |_interval: )(\d+)([smh])\b")
MILLISECONDS = {"s": 1000, "m": 60_000, "h": 3_600_000}


def prometheus_command(folder: Path, listen: str, target: str, speedup: int) -> list[str]:
    """Copies the configuration to `folder`, with every duration divided by `speedup`."""

    def shorten(match: re.Match[str]) -> str:
        return f"{match[1]}{int(match[2]) * MILLISECONDS[match[3]] // speedup}ms"

    for file in SOURCE.glob("*.yml"):
        text = file.read_text().replace("server:9464", target)
        (folder / file.name).write_text(DURATION.sub(shorten, text))
    return [
        "prometheus",
        f"--config.file={folder / 'prometheus.yml'}",
        f"--storage.tsdb.path={folder / 'data'}",
        f"--web.console.templates={SOURCE / 'consoles'}",
        f"--web.listen-address={listen}",
    ]
