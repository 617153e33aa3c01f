"""The manual's pipelines, on the mock broker that is in kcat's library."""

import json
import os
import re
import signal
import subprocess

import pytest
from deployed import bash, manual
from harness import csv_rows, run, wait_for

GUARD, REASONS = manual("Kafka")
[REPLAY] = manual("After a crash")
# More rows than fit in the kilobyte that kcat's producer holds back.
HELD_BACK = 30


class Kafka:
    def __init__(self, spawn, shell):
        self.spawn, self.shell = spawn, shell
        mock = "kcat -b 127.0.0.1:1 -X test.mock.num.brokers=1 -d mock -P -t unused"
        self.broker = spawn(*mock.split(), stdin=subprocess.PIPE)
        self.address = self.broker.wait_for_log(r"bootstrap.servers=(\S+)")[1]
        shell["env"] |= {"BROKERS": self.address, "KCAT_CONFIG": str(shell["cwd"] / "kcat.conf")}
        # So that a new consumer soon takes the place of a dead one.
        (shell["cwd"] / "kcat.conf").write_text("session.timeout.ms=6000\n")

    def start(self, pipeline):
        """The process group of the pipeline."""
        return self.spawn(*bash(pipeline), start_new_session=True, **self.shell).process.pid

    def send(self, lines):
        run("kcat", "-b", self.address, "-P", "-t", "readings", "-p", 0, input="\n".join(lines))

    def read(self, topic):
        command = "kcat", "-b", self.address, "-C", "-t", topic, "-e", "-q"
        return run(*command, status=None).stdout.splitlines()

    def wait_for_rows(self, topic, count):
        wait_for(lambda: len(self.read(topic)) >= count, f"{count} rows in {topic}")


@pytest.fixture
def kafka(spawn, shell, pump_model):
    (shell["cwd"] / "pump.farpoint").symlink_to(pump_model)
    kafka = Kafka(spawn, shell)
    yield kafka
    kafka.broker.process.kill()


@pytest.fixture
def messages(farpoint, pump_model, sensors):
    """Ordinary messages and others, as `filter` sorts them in a file."""
    rows = csv_rows(sensors("--rows", 900, "--seed", 1, "--drift-after", 1).read_text())
    lines = [json.dumps({"id": i} | {k: float(x[k]) for k in x}) for i, x in enumerate(rows)]
    passed = farpoint("filter", pump_model, "-", input="\n".join(lines)).stdout.splitlines()
    return passed, [line for line in lines if line not in passed]


def ids(lines):
    return {json.loads(line)["id"] for line in lines}


def test_each_message_reaches_one_of_the_two_topics(kafka, messages):
    ordinary, odd = messages
    kafka.send([*odd[:50], *ordinary[:200], "no JSON", *odd[50:], *ordinary[200:]])
    groups = [kafka.start(GUARD), kafka.start(REASONS)]
    kafka.wait_for_rows("ordinary", len(ordinary) - HELD_BACK)
    kafka.wait_for_rows("rejected", len(odd) - HELD_BACK)
    for group in groups:  # The end of its input makes a producer send the rest.
        os.kill(
            int(run("pgrep", "--pgroup", group, "--full", "^kcat .* -G").stdout), signal.SIGTERM
        )
    kafka.wait_for_rows("ordinary", len(ordinary))
    kafka.wait_for_rows("rejected", len(odd) + 1)
    assert sorted(kafka.read("ordinary")) == sorted(ordinary)
    rejected = [json.loads(line) for line in kafka.read("rejected")]
    assert {row["id"] for row in rejected if row["ood_features"]} == ids(odd)
    assert ["JSON" in row["error"] for row in rejected if row["error"]] == [True]


def test_a_crash_loses_committed_rows_and_a_replay_brings_them_back(kafka, messages):
    ordinary, _ = messages
    before, in_flight, after = ordinary[:100], ordinary[100:200], ordinary[200:300]
    kafka.send(before)
    group = kafka.start(GUARD)
    kafka.wait_for_rows("ordinary", 100 - HELD_BACK)
    os.kill(int(run("pgrep", "--pgroup", group, "--exact", "farpoint").stdout), signal.SIGSTOP)
    kafka.send(in_flight)
    kafka.broker.wait_for_log(re.escape("readings [0] committing offset 200 for group guard"))
    os.killpg(group, signal.SIGKILL)

    kafka.send(after)
    group = kafka.start(GUARD)
    wait_for(lambda: after[-HELD_BACK] in kafka.read("ordinary"), "the rows after the crash")
    assert not ids(kafka.read("ordinary")) & ids(in_flight)
    os.killpg(group, signal.SIGKILL)
    run(*bash(REPLAY), **kafka.shell)
    assert set(kafka.read("ordinary")) == set(ordinary[:300])


def test_a_crash_doubles_rows_that_were_not_committed(kafka, messages):
    ordinary, _ = messages
    kafka.send(ordinary[:100])
    group = kafka.start(GUARD)
    kafka.broker.wait_for_log("committing offset 100 ")  # The next commit is 5 s away.
    kafka.send(ordinary[100:200])
    wait_for(lambda: ordinary[100] in kafka.read("ordinary"), "the next row")
    os.killpg(group, signal.SIGKILL)
    group = kafka.start(GUARD)
    wait_for(lambda: kafka.read("ordinary").count(ordinary[100]) == 2, "that row again")
    os.killpg(group, signal.SIGKILL)
