"""`filter` passes ordinary records on as they came, and accounts for the others."""

import csv
import gzip
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from harness import csv_rows, run

import farpoint as package


@pytest.fixture(scope="module")
def guard(train, tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "ab.csv"
    pd.DataFrame(np.random.default_rng(0).normal(size=(600, 2)), columns=["a", "b"]).to_csv(
        path, index=False
    )
    return train(path, None, name="guard")


# Each piece of a file, and whether it is passed on.
TABLES = {
    "csv": [
        (b"\xef\xbb\xbfPump 7\r\nid;a;b\r\n", True),
        (b"B1;900,0;0,1\r\n", False),
        (b'=x; 0,10 ;"0,2"\r\n\r\n# a remark\r\n"two\r\nlines";0;0\r\n', True),
        (b"B2;oops;0,1\r\nB3;0;0;spare\r\n\xff;0;0\r\n", False),
        (b"b;id;a\r\n0,3;last;0\r\n(7 rows)", True),
    ],
    "tsv": [(b"a\tb\r0\t0\r", True), (b"0\t77\r", False), (b"0.1\t0\r", True)],
    "jsonl": [
        (b'{"b": 1e-1,  "a":0, "n": {"k": [1]}}\n', True),
        (b'{"a": 50, "b": 0}\n{"a": \n', False),
        (b'\n{"a":0,"b":0}', True),
    ],
    "long": [(b"a,b\r\n0,0\r\n", True), (b"7" * (9 << 20) + b"\r\n", False), (b"0,0.1\r\n", True)],
}


@pytest.mark.parametrize("kind", TABLES)
def test_the_output_is_the_input_without_the_rejected_records(farpoint, guard, kind, tmp_path):
    whole = b"".join(piece for piece, _ in TABLES[kind])
    expected = b"".join(piece for piece, passed in TABLES[kind] if passed)
    assert farpoint("filter", guard, "-", input=whole).stdout == expected
    (tmp_path / "in.gz").write_bytes(gzip.compress(whole))
    farpoint("filter", guard, tmp_path / "in.gz", "--out", tmp_path / "out")
    assert (tmp_path / "out").read_bytes() == expected


def test_rejected_rows_have_their_reasons_here_and_through_a_server(
    farpoint, serve, guard, tmp_path
):
    table, held = tmp_path / "day.csv", tmp_path / "held.csv"
    table.write_bytes(b"".join(piece for piece, _ in TABLES["csv"]))
    local = farpoint("filter", guard, table, "--rejected", held, text=False)
    assert b"read 7 rows: passed 3, rejected 4 (1 flagged, 3 bad)" in local.stderr
    written = held.read_text()
    far, word, wide, latin = csv_rows(written)
    assert (far["id"], far["line"], far["a"], far["error"]) == ("B1", "3", "900", "")
    assert far["ood_features"].startswith("a")
    assert '"oops", which is not a number' in word["error"]
    assert (wide["record"], latin["record"]) == ("B3;0;0;spare", r'"\377;0;0"')

    server = serve(guard)
    served = farpoint(
        "filter", "guard", table, "--rejected", held, "--server", server.address, text=False
    )
    assert (served.stdout, held.read_text()) == (local.stdout, written)
    assert server.metric("farpoint_rows_total") <= 7

    assert package.load(guard).filter(table, tmp_path / "out.csv", tmp_path / "again.csv") == (3, 4)
    assert (tmp_path / "out.csv").read_bytes() == local.stdout
    assert (tmp_path / "again.csv").read_text() == written


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("values", [[99, 0, 99, 0.1, 99], [0, 0.1], [99, 99]])
def test_a_json_array_stays_one(farpoint, guard, values, indent):
    rows = [{"a": a, "b": 0} for a in values]
    passed = farpoint("filter", guard, "-", input=json.dumps(rows, indent=indent)).stdout
    assert json.loads(passed) == [row for row in rows if row["a"] < 99]


def test_several_files_share_one_header(farpoint, guard, tmp_path):
    texts = {
        "a.csv": "a,b\n0,0\n0,0.1",
        "b.csv": "Day 2\na,b\n99,0\n0.2,0\n",
        "c.csv": "b,a\n0,0\n",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    result = farpoint("filter", guard, "a.csv", "b.csv", "--rejected=held.jsonl", cwd=tmp_path)
    assert result.stdout == "a,b\n0,0\n0,0.1\n0.2,0\n"
    held = json.loads((tmp_path / "held.jsonl").read_text())
    assert (held["file"], held["line"]) == ("b.csv", 3)
    refusal = farpoint("filter", guard, "a.csv", "c.csv", "--out=out.csv", cwd=tmp_path, status=1)
    assert "one header" in refusal.stderr
    assert not (tmp_path / "out.csv").exists()


def test_it_agrees_with_predict_and_its_flags_work(farpoint, guard, tmp_path):
    rows = pd.DataFrame(np.random.default_rng(1).normal(size=(20_000, 2)), columns=["a", "b"])
    text = rows.to_csv(index=False, lineterminator="\r\n").encode()
    rate = "--false-alarm-rate=0.1"
    answers = csv_rows(farpoint("predict", guard, "-", rate, input=text).stdout.decode())
    header, *lines = text.splitlines(keepends=True)
    kept = [line for line, row in zip(lines, answers, strict=True) if row["is_ood"] == "false"]
    tripped = farpoint("filter", guard, "-", rate, "--fail-on-ood=0.02", input=text, status=3)
    assert tripped.stdout == b"".join([header, *kept])

    gap = "a,b\n0,\n"
    assert farpoint("filter", guard, "-", input=gap, status=1).stdout == "a,b\n"
    assert farpoint("filter", guard, "-", "--allow-missing", input=gap).stdout == gap
    for flags, status in (
        (["--out=x.csv", "--rejected=./x.csv"], 2),
        (["--rejected=-"], 2),
        (["--rejected=x.xlsx"], 2),
        (["--out=x.jsonl"], 1),
    ):
        farpoint("filter", guard, "-", *flags, input="a,b\n0,0\n", cwd=tmp_path, status=status)
    assert list(tmp_path.iterdir()) == []


def test_a_slow_pipe_is_passed_on_row_by_row(program, guard):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([program, "filter", guard, "-"], **pipes) as process:
        process.stdin.write(b"a,b\n0,0\n")
        assert process.stdout.readline() + process.stdout.readline() == b"a,b\n0,0\n"
        process.stdin.write(b"99,0\n0,0.1\n")
        assert process.stdout.readline() == b"0,0.1\n"


def test_memory_does_not_grow_with_the_table(program, guard, tmp_path):
    # A child starts with its parent's peak, so the parent must be small.
    measure = """if True:
        import resource, subprocess, sys
        subprocess.run(sys.argv[1:], check=True)
        print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"""

    def megabytes(pairs):
        note = "x" * 2000
        (tmp_path / "in.csv").write_text("a,b,note\n" + f"0,0,{note}\n99,0,{note}\n" * pairs)
        command = [program, "filter", guard, "in.csv", "--out=out.csv", "--rejected=held.csv"]
        return float(run(sys.executable, "-c", measure, *command, cwd=tmp_path).stdout)

    assert megabytes(25_000) < megabytes(2500) + 25
    with (tmp_path / "held.csv").open() as held:
        assert sum(1 for _ in csv.DictReader(held)) == 2500


def test_a_frame_is_split_in_process_and_by_a_client(serve, guard):
    rows = pd.DataFrame(
        {"a": [0, 99, None, 0.1], "b": 0.0, "error": list("wxyz")}, index=[5, 5, 6, 7]
    )
    with package.Client(serve(guard).address) as client:
        for passed, rejected in (package.load(guard).filter(rows), client.filter("guard", rows)):
            pd.testing.assert_frame_equal(passed, rows.iloc[[0, 3]])
            assert list(rejected.input_error) == ["x", "y"]
            assert rejected.ood_features.iloc[0].startswith("a")
            assert "has no value" in rejected.error[6]
    with pytest.raises(package.InvalidRequestError, match="files need out="):
        package.load(guard).filter("rows.csv")
