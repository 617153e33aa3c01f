"""Fixtures for the end-to-end tests."""

import contextlib
import functools
import importlib.util
import random
import struct
import sys
import zlib

import pytest
from harness import PROGRAM, ROOT, SHARED, TOOLS, Process, Server, run

collect_ignore = ["heavy"]  # scripts/check-deployment runs these.
if not importlib.util.find_spec("pyarrow"):
    collect_ignore.append("with_arrow")  # scripts/test runs these with the Python of its tools.
if not importlib.util.find_spec("sklearn"):
    sys.path.append(str(ROOT / "build/sklearn/usr/lib/python3/dist-packages"))


@pytest.fixture(scope="session")
def program():
    """The path of the program."""
    assert PROGRAM.exists(), f"{PROGRAM} is missing; scripts/test builds it"
    return PROGRAM


@pytest.fixture(scope="session")
def farpoint(program):
    """farpoint(*arguments, status=0, input=None) runs the program; see harness.run."""
    return functools.partial(run, program)


@pytest.fixture(scope="session")
def shared():
    """The folder that holds data/, the public data sets."""
    if not (SHARED / "data").is_dir():
        pytest.skip(f"the public data is not in {SHARED}")
    return SHARED


@pytest.fixture(scope="session")
def tool():
    """tool(name) is the path of a conda-forge program. Its "python" has the conda libraries."""

    def find(name):
        if not (TOOLS / "bin" / name).exists():
            pytest.skip(f"{name} is not in {TOOLS}; scripts/install-tools needs micromamba")
        return TOOLS / "bin" / name

    return find


@pytest.fixture(scope="session")
def train(farpoint, tmp_path_factory):
    """train(data, target, *flags, name="model") is the path of a tiny model. Do not change it.

    Without a target it is a guard.
    """

    @functools.cache
    def train(data, target, *flags, name="model"):
        out = tmp_path_factory.mktemp("model") / f"{name}.farpoint"
        for flag, value in (("--target", target), ("--steps", 100), ("--inducing", 16)):
            if target and flag not in flags:
                flags += (flag, value)
        farpoint("train", data, "--out", out, *flags)
        return out

    return train


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """saved(rows, name="rows") is the path of a new CSV file that holds a DataFrame."""

    def saved(rows, name="rows"):
        rows.to_csv(path := tmp_path_factory.mktemp("rows") / f"{name}.csv", index=False)
        return path

    return saved


@pytest.fixture(scope="session")
def sensors(tmp_path_factory):
    """sensors(*flags) is the path of a table from scripts/lib/sensors.py."""

    @functools.cache
    def generate(*flags):
        path = tmp_path_factory.mktemp("table") / "pumps.csv"
        path.write_text(run(sys.executable, ROOT / "scripts/lib/sensors.py", *flags).stdout)
        return path

    return generate


@pytest.fixture(scope="session")
def pump_model(train, sensors):
    """A tiny regression model named "pump", for the rows of `sensors`."""
    return train(sensors("--rows", 4000), "power_kw", name="pump")


@pytest.fixture(scope="session")
def paints(tmp_path_factory):
    """The path of a table with the columns size, colour (a category), depth and cost."""
    rng = random.Random(0)
    lines = ["size,colour,depth,cost"]
    for _ in range(3000):
        shade = rng.randrange(3)
        size, depth = rng.gauss(shade / 2, 1), rng.gauss(1 + shade, 0.5)
        cost = 10 + 2 * size + shade + rng.gauss(0, 0.5)
        lines.append(f"{size:.4f},{('red', 'green', 'blue')[shade]},{depth:.4f},{cost:.4f}")
    path = tmp_path_factory.mktemp("table") / "paints.csv"
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.fixture(scope="session")
def odd_paints(paints):
    """Rows like `paints`, without a cost, whose sizes run from ordinary to far too large."""
    path = paints.with_name("odd.csv")
    path.write_text("size,colour,depth\n" + "".join(f"{i / 10},red,1\n" for i in range(200)))
    return path


@pytest.fixture(scope="session")
def bars(tmp_path_factory):
    """The path of a folder of 12x12 PNG files, each of one bar, in folders "flat" and "upright"."""

    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    rng = random.Random(0)
    folder = tmp_path_factory.mktemp("bars")
    for i in range(600):
        at = rng.randrange(2, 10)
        rows = [[200 * ((y, x)[i % 2] == at) for x in range(12)] for y in range(12)]
        pixels = b"".join(bytes([0, *(v + rng.randrange(40) for v in row)]) for row in rows)
        header = b"IHDR" + struct.pack(">2I5B", 12, 12, 8, 0, 0, 0, 0)
        chunks = map(chunk, (header, b"IDAT" + zlib.compress(pixels), b"IEND"))
        path = folder / ("flat", "upright")[i % 2] / f"{i:03}.png"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunks))
    return folder


@pytest.fixture(scope="session")
def bar_model(farpoint, bars, tmp_path_factory):
    """A tiny image model named "bars"."""
    out = tmp_path_factory.mktemp("model") / "bars.farpoint"
    farpoint("train", bars, "--steps", 200, "--inducing", 16, "--out", out)
    return out


@pytest.fixture
def spawn(tmp_path_factory):
    """spawn(*command) starts a harness.Process, which ends with the test."""
    with contextlib.ExitStack() as stack:

        def spawn(*command, kind=Process, **options):
            process = kind(command, tmp_path_factory.mktemp("process") / "log", **options)
            stack.callback(process.stop)
            return process

        yield spawn


@pytest.fixture
def serve(program, spawn):
    """serve(path, *flags) starts a harness.Server on free loopback ports.

    With http=True it serves HTTP too. The words of `under` go before the program.
    """

    def serve(path, *flags, http=False, under=(), **options):
        for flag in ("--listen", "--metrics-listen", "--http-listen")[: 2 + http]:
            if flag not in flags:
                flags += (flag, "127.0.0.1:0")
        server = spawn(*under, program, "serve", path, *flags, kind=Server, **options)
        server.wait_until_ready()
        return server

    return serve
