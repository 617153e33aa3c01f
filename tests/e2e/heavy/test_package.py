"""What scripts/package makes, where nothing else of farpoint or of its build is installed."""

import re
import shutil
import zipfile

import pytest
from deployed import HEAVY, MAIN_JOB, bash, manual
from harness import ROOT, Server, csv_rows, run

RUNTIMES = re.compile(r"(ld-linux-x86-64|lib(c|m|gcc_s|stdc\+\+))\.so\.\d")


@pytest.mark.parametrize("python", ["cp311", "cp312"])
def test_a_wheel_needs_only_the_c_and_cxx_runtimes(python, tmp_path):
    [wheel] = ROOT.glob(f"build/farpoint-*-{python}-manylinux_2_35_x86_64.whl")
    shown = run(ROOT / "build/packaging/tools/bin/auditwheel", "show", wheel).stdout
    assert 'platform tag: "manylinux_2_35_x86_64"' in " ".join(shown.split())
    zipfile.ZipFile(wheel).extractall(tmp_path)
    files = list(tmp_path.rglob("*.so*"))
    needed = set(re.findall(r"NEEDED +(\S+)", run("objdump", "-p", *files).stdout))
    outside = needed - {path.name for path in files}
    assert "libc.so.6" in outside
    assert [name for name in outside if not RUNTIMES.fullmatch(name)] == []
    licences = {path.name for path in tmp_path.glob("*.dist-info/licenses/*")}
    assert {"farpoint", "libexif12", "libprotobuf32", "zlib1g"} <= licences


def test_the_wheel_works_in_a_bare_python_on_a_bare_system(container, farpoint, sensors, tmp_path):
    table, bare = sensors("--rows", 500), HEAVY / "bare"
    system = container("debian:12-slim", f"{bare}:{bare}:ro", f"{tmp_path}:/out", f"{table}:/table")
    assert not list(system.root.glob("usr/lib/*/libprotobuf*"))
    printed = system.run(MAIN_JOB, "/table", "/out/pump", entrypoint=[bare / "bin/python", "-c"])
    expected = csv_rows(farpoint("predict", tmp_path / "pump", table).stdout)
    assert [float(x) for x in printed.split()] == [float(row["mean"]) for row in expected]


def test_the_manual_installs_the_wheel_for_debians_python(sensors, tmp_path):
    (tmp_path / "build").mkdir()
    shutil.copy(*ROOT.glob("build/farpoint-*-cp311-*.whl"), tmp_path / "build")
    [commands] = manual("Installing", "docs/python.md")
    run(*bash(commands.removeprefix("scripts/package")), cwd=tmp_path)
    job = tmp_path / "build/venv/bin/python", "-c", MAIN_JOB, sensors("--rows", 500), "pump"
    assert len(run(*job, cwd=tmp_path).stdout.split()) == 500


def test_the_deb_trains_serves_and_predicts_on_a_bare_system(container, sensors, spawn):
    system = container("farpoint:package", f"{sensors('--rows', 500)}:/table")
    system.config["Entrypoint"] = ["farpoint"]
    system.run("train", "/table", "--target=power_kw", "--steps=50", "--out=/pump.farpoint")
    expected = system.run("predict", "/pump.farpoint", "/table")
    assert len(csv_rows(expected)) == 500
    spawn(*system.command("serve", "/pump.farpoint"), kind=Server).wait_until_ready()
    assert system.run("predict", "pump", "/table", "--server=127.0.0.1:50051") == expected
