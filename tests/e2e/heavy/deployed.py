"""Containers under buildah, and the commands of the manual."""

import contextlib
import json
import os
import re
import signal
from pathlib import Path

from harness import PATIENCE, ROOT, fetch, run, wait_for

HEAVY = ROOT / "build/heavy"
USER = 10001

# python -c MAIN_JOB TABLE MODEL prints the means, from the package that is installed.
MAIN_JOB = """
import sys, farpoint, pandas
assert farpoint.__file__.startswith(sys.prefix)
table = pandas.read_csv(sys.argv[1], float_precision="round_trip")
farpoint.train(table, "power_kw", steps=100).save(sys.argv[2])
print(*farpoint.load(sys.argv[2]).predict(table)["mean"])
"""


class Container:
    """A copy of an image. Each volume is FOLDER:PATH, or FOLDER:PATH:ro. `hosts` name loopback."""

    def __init__(self, image, volumes, hosts):
        hosts = [f"--add-host={name}:127.0.0.1" for name in hosts]
        self.name = run("buildah", "from", "--pull-never", *hosts, image).stdout.strip()
        self.config = json.loads(run("buildah", "inspect", self.name).stdout)["OCIv1"]["config"]
        self.options = [f"--volume={volume}" for volume in volumes]

    def command(self, *arguments, entrypoint=None, options=()):
        """The command line that does what `docker run IMAGE ARGUMENT...` does."""
        words = [*(entrypoint or self.config["Entrypoint"]), *(arguments or self.config["Cmd"])]
        return ["buildah", "run", *self.options, *options, self.name, "--", *words]

    def run(self, *arguments, entrypoint=None, **options):
        return run(*self.command(*arguments, entrypoint=entrypoint), **options).stdout

    @property
    def root(self):
        return Path(run("buildah", "mount", self.name).stdout.strip())


def stop(container_process):
    """As `docker stop` does, gives SIGTERM to the program, which buildah would kill."""
    pid = container_process.process.pid
    while child := run("pgrep", "--parent", pid, status=None).stdout:
        pid = int(child)
    os.kill(pid, signal.SIGTERM)
    return container_process.process.wait(PATIENCE)


def manual(heading, page="docs/deployment.md"):
    """The blocks of shell commands under a heading."""
    section = re.split(r"\n#+ ", (ROOT / page).read_text().split(f"# {heading}\n")[1])[0]
    return re.findall(r"(?s)```sh\n(.*?)```", section)


def bash(commands):
    return "bash", "-e", "-o", "pipefail", "-c", commands


def wait_for_page(url):
    def page():
        with contextlib.suppress(OSError):
            return fetch(url)

    return wait_for(page, url)
