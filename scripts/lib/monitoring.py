#!/usr/bin/env python3
"""Runs Prometheus with the rules and the dashboard of deploy/prometheus, for one server."""

import argparse
import os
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scrape", default="127.0.0.1:9464", help="the server's --metrics-listen")
    parser.add_argument("--listen", default="127.0.0.1:9090", help="where to serve the dashboard")
    parser.add_argument("--folder", type=Path, default="build/prometheus", help="for its data")
    args = parser.parse_args()

    args.folder.mkdir(parents=True, exist_ok=True)
    command = prometheus_command(args.folder, args.listen, args.scrape, speedup=1)
    try:
        os.execvp(command[0], [*command, "--log.level=warn"])
    except FileNotFoundError:
        parser.exit(1, "Prometheus is missing; on Debian, apt-get install prometheus\n")


if __name__ == "__main__":
    main()
