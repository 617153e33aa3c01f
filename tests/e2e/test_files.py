"""A file is replaced whole or not at all, and is no more open than what it was made from."""

import os
import shutil
import signal
import subprocess

import pytest
from harness import PATIENCE, run, wait_for

import farpoint as package

COMMANDS = {
    "learn": "learn {model} {data} --out {model}",
    "calibrate": "calibrate {model} {data} --out {model}",
    "train": "train {data} --init {model} --steps 10 --out {model}",
    "report": "report {model} {data} --out {out}",
    "predict": "predict {model} {data} --out {out}",
    "select": "select {model} {data} --rows 500 --out {out}",
}


@pytest.fixture
def files(pump_model, sensors, tmp_path):
    (tmp_path / "disk").mkdir()
    (tmp_path / "disk/out.csv").write_text("earlier")
    (tmp_path / "disk/model.previous").write_text("earlier")
    return {
        "model": shutil.copy(pump_model, tmp_path / "disk/model"),
        "data": shutil.copy(sensors("--rows", 600, "--seed", 1), tmp_path / "data.csv"),
        "out": tmp_path / "disk/out.csv",
    }


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("command", "room"), [*((name, 0) for name in COMMANDS), ("calibrate", 1.5)]
)
def test_a_full_disk_loses_nothing(program, files, tmp_path, command, room):
    """With room for one and a half models, the new one fits but the copy of the old does not."""
    if run("unshare", "-rm", "true", status=None).returncode:
        pytest.skip("this machine allows no private mounts")
    disk, before = tmp_path / "disk", tmp_path / "before"
    shutil.copytree(disk, before)
    size = int((1 + room) * files["model"].stat().st_size) + 4 * 4096
    script = f"""mount -t tmpfs -o size={size} small {disk} && cp {before}/* {disk} || exit 9
        {program} {COMMANDS[command].format(**files)}; status=$?
        cp -r {disk} {tmp_path}/after; exit $status"""
    assert "No space left" in run("unshare", "-rm", "sh", "-c", script, status=1).stderr
    assert contents(tmp_path / "after") == contents(before)


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("signum", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_loses_nothing(program, files, tmp_path, command, signum):
    before = contents(tmp_path / "disk")
    pipe = tmp_path / "pipe.csv"
    os.mkfifo(pipe)
    words = COMMANDS[command].format(**files | {"data": pipe}).split()
    process = subprocess.Popen(
        [program, *words], preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    with pipe.open("w") as rows:
        rows.write(files["data"].read_text())
        rows.flush()
        process.send_signal(signum)
        wait_for(lambda: process.poll() is not None, "the command to end")
    assert process.wait(PATIENCE) == -signum
    assert contents(tmp_path / "disk") == before


@pytest.mark.parametrize("command", ["learn", "calibrate", "train"])
def test_the_older_model_is_kept(farpoint, files, command):
    older = files["model"].read_bytes()
    assert "model.previous" in farpoint(*COMMANDS[command].format(**files).split()).stdout
    assert files["model"].with_suffix(".previous").read_bytes() == older
    assert files["model"].read_bytes() != older


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("private", ["data", "model"])
def test_what_is_made_from_a_private_file_is_private(farpoint, files, command, private):
    for path in files.values():
        path.chmod(0o644)
    files[private].chmod(0o600)
    words = COMMANDS[command].format(**files).split()
    farpoint(*words)
    assert os.stat(words[-1]).st_mode & 0o777 == 0o600


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644])
def test_a_new_model_is_as_open_as_its_table(farpoint, files, tmp_path, mode):
    files["data"].chmod(mode)
    model, checkpoint, saved = (tmp_path / name for name in ("new", "checkpoint", "saved"))
    flags = ("--target", "power_kw", "--steps", 10, "--checkpoint", checkpoint, "--out", model)
    farpoint("train", files["data"], *flags, umask=0o022)
    package.train(files["data"]).save(saved)
    assert {path.stat().st_mode & 0o777 for path in (model, checkpoint, saved)} == {mode}
