"""farpoint predict, local and served."""

import gzip
import json
import select
import shutil
import subprocess

import pytest
from harness import PATIENCE, csv_rows, wait_for

HEADER = "size,colour,depth"
MIXED = f"""{HEADER}
0.5,red,1
0.5,purple,1
12 bar,red,1
,red,1
0.5,red,
900,red,1
"""


@pytest.fixture(scope="module")
def model(train, paints):
    return train(paints, "cost", "--allow-missing", "depth", name="paint")


def test_a_bad_row_fails_closed_and_the_others_are_answered(farpoint, model):
    result = farpoint("predict", model, "-", "--explain", 1, input=MIXED)
    good, unseen, word, gap, imputed, far = csv_rows(result.stdout)
    assert (good["is_ood"], good["error"], good["imputed"]) == ("false", "", "0")
    assert (unseen["is_ood"], unseen["error"], unseen["ood_features"]) == ("true", "", "colour")
    assert word["error"] == 'line 4: column "size" holds "12 bar", which is not a number'
    assert (word["is_ood"], word["mean"]) == ("true", "")
    assert "--allow-missing" in gap["error"]
    assert (imputed["imputed"], imputed["error"]) == ("1", "")
    assert (far["is_ood"], far["ood_features"]) == ("true", "size")
    assert "2 of 6 rows could not be answered" in result.stderr


def test_only_and_fail_on_ood_count_bad_rows(farpoint, model):
    def sizes(*flags, status=0):
        result = farpoint("predict", model, "-", "--keep=size", *flags, input=MIXED, status=status)
        return [row["size"] for row in csv_rows(result.stdout)]

    assert sizes("--only", "ood", "--fail-on-ood", 0.7) == ["0.5", "12 bar", "", "900"]
    assert sizes("--only", "in", "--fail-on-ood", 0.6, status=3) == ["0.5", "0.5"]


@pytest.mark.parametrize(
    ("text", "flags", "status", "message"),
    [
        ("", [], 1, "standard input is empty"),
        (f"{HEADER}\n", [], 1, "has no rows"),
        (f"{HEADER}\nx,red,1\n", [], 1, "1 of 1 row could not"),
        ("size,color,depth\n1,red,1\n", [], 1, 'no column "colour"; it has "size", "color" and'),
        (MIXED, ["--keep", "id"], 1, 'no column "id"'),
        (MIXED, ["--false-alarm-rate", "nan"], 2, "not a fraction"),
        (MIXED, ["--format", "xml"], 2, "farpoint predict --help"),
    ],
)
def test_failures_have_a_status_and_a_cause(farpoint, model, text, flags, status, message):
    assert message in farpoint("predict", model, "-", *flags, input=text, status=status).stderr


def test_the_flag_is_refused_without_calibration(farpoint, train, paints):
    model = train(paints, "cost", "--holdout", 0)
    assert csv_rows(farpoint("predict", model, paints).stdout)[0]["is_ood"] == ""
    assert "calibration" in farpoint("predict", model, paints, "--only", "in", status=2).stderr


def test_formats_and_threads_do_not_change_the_answers(farpoint, model, paints):
    clean = farpoint("predict", model, paints, "--threads", 1).stdout
    text = paints.read_text()
    lines = "".join(json.dumps(row) + "\n" for row in csv_rows(text))
    european = "\ufeffPaints\r\n" + text.upper().translate({44: ";", 46: ",", 10: "\r\n"})
    for data in (gzip.compress(text.encode()), lines.encode(), european.encode()):
        assert farpoint("predict", model, "-", "--threads", 3, input=data).stdout.decode() == clean
    objects = farpoint("predict", model, paints, "--format", "jsonl").stdout.splitlines()
    means = [float(row["mean"]) for row in csv_rows(clean)]
    assert [json.loads(line)["mean"] for line in objects] == means


def test_kept_columns_stay_text(farpoint, model):
    text = f'{HEADER},mean,note\n-0.5,red,1,-1.5,"=HYPERLINK(""x"")"\n'
    (row,) = csv_rows(farpoint("predict", model, "-", "--keep", "all", input=text).stdout)
    assert list(row)[:5] == ["size", "colour", "depth", "input_mean", "note"]
    assert (row["input_mean"], row["note"]) == ("-1.5", '\'=HYPERLINK("x")')


@pytest.mark.parametrize(
    ("header", "row"),
    [(f"{HEADER}\n", "{},red,1\n\n"), ("", '{{"size": {}, "colour": "red"}}\n')],
)
def test_a_slow_pipe_is_answered_row_by_row(program, model, header, row):
    command = [program, "predict", model, "-", "--format", "jsonl", "--keep", "size"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(header.encode())
        for size in range(3):
            process.stdin.write(row.format(size).encode())
            process.stdin.flush()
            assert select.select([process.stdout], [], [], PATIENCE)[0]
            assert int(json.loads(process.stdout.readline())["size"]) == size
    assert process.returncode == 0


def test_a_signal_leaves_no_unfinished_file(program, model, tmp_path):
    command = [program, "predict", model, "-", "--out", tmp_path / "answers.csv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        process.stdin.write(f"{HEADER}\n".encode() + b"1,red,1\n" * 100_000)
        wait_for(lambda: any(file.stat().st_size for file in tmp_path.iterdir()), "answers")
        process.terminate()
    assert list(tmp_path.iterdir()) == []


def test_answers_are_no_inputs_of_the_next_model(farpoint, train, model, paints, tmp_path):
    out = tmp_path / "answers.csv"
    farpoint("predict", model, paints, "--keep", "all", "--detail", "--why", 1, "--out", out)
    inputs = [
        [f["name"] for f in json.loads(farpoint("inspect", each, "--json").stdout)["features"]]
        for each in (model, train(out, "cost"))
    ]
    assert inputs[0] == inputs[1]


def test_a_full_disk_is_a_failure(program, model, paints):
    with open("/dev/full", "w") as full:
        command = [program, "predict", model, paints]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1
    assert "cannot write" in result.stderr


@pytest.mark.parametrize("target", ["cost", "colour", "cost,depth"])
@pytest.mark.parametrize("flags", [[], ["--format=jsonl", "--detail", "--explain=2", "--keep=all"]])
def test_a_server_gives_the_same_bytes(farpoint, train, serve, paints, target, flags):
    model = train(paints, target, name="paint")
    text = paints.read_text() + "0.5,purple,1,1\nx,red,1,1\n,red,1,1\n1e30,red,1,1\n1\n"
    local = farpoint("predict", model, "-", *flags, input=text)
    remote = ["--server", serve(model).address, "--batch-rows", 700]
    served = farpoint("predict", "paint", "-", *remote, *flags, input=text)
    assert (served.stdout, served.stderr) == (local.stdout, local.stderr)


def test_a_bad_image_gets_its_own_error(farpoint, bar_model, bars, serve, tmp_path):
    for name in ("flat/000.png", "upright/001.png"):
        shutil.copy(bars / name, tmp_path)
    (tmp_path / "cut.png").write_bytes((bars / "flat/000.png").read_bytes()[:60])
    local = farpoint("predict", bar_model, tmp_path, "--keep", "file").stdout
    flat, upright, cut = csv_rows(local)
    assert (flat["file"], flat["predicted_label"]) == (str(tmp_path / "000.png"), "flat")
    assert upright["predicted_label"] == "upright"
    assert "the PNG file is damaged" in cut["error"]
    remote = ["--server", serve(bar_model).address]
    assert farpoint("predict", "bars", tmp_path, "--keep", "file", *remote).stdout == local
