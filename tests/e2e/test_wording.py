"""The help and the summaries, which are for engineers who do not know Gaussian processes."""

import re

import pytest

# For each command, a flag that --help lists, and one that only --help-all does.
FLAGS = {
    "train": ("--time", "--inducing"),
    "predict": ("--explain", "--detail"),
    "filter": ("--rejected", "--tls-ca"),
    "drift": ("--by", "--merge"),
    "evaluate": ("--labels", "--decimal"),
    "compare": ("--family", "--learning-rate"),
    "select": ("--rows", "--threads"),
    "learn": ("--faults", "--keep-wild"),
    "calibrate": ("--false-alarm-rate", "--trust-labels"),
    "inspect": ("--json", "--retries"),
    "report": ("--against", "--date-order"),
    "serve": ("--tls-cert", "--max-streams"),
    "feedback": ("--on", "--deadline"),
}
QUICK = "--steps 50 --inducing 8"


def listed(help_text):
    return set(re.findall(r"^  (?:-.,)?(--[a-z-]+)", help_text, re.M))


@pytest.mark.parametrize("command", FLAGS)
def test_help_has_an_example_and_the_everyday_flags_and_help_all_the_rest(farpoint, command):
    everyday, expert = FLAGS[command]
    brief, whole = (farpoint(command, flag).stdout for flag in ("--help", "--help-all"))
    assert brief.startswith(f"Example:\n    farpoint {command} ")
    assert {everyday, "--help-all"} <= listed(brief) < listed(whole)
    assert expert in listed(whole) - listed(brief)
    assert len(listed(brief)) <= 16
    assert whole in farpoint("--help-all").stdout


def test_the_first_help_lists_the_commands(farpoint):
    assert re.findall(r"^  ([a-z]+) ", farpoint("--help").stdout, re.M) == list(FLAGS)


@pytest.mark.parametrize(
    "command",
    [
        "train {rows} --target cost --out {out} " + QUICK,
        "train {rows} --target colour --out {out} " + QUICK,
        "evaluate {model} {rows} --against {model}",
        "learn {model} {rows} --out {out}",
        "calibrate {model} {rows} --out {out}",
        "compare {rows} --target cost --family svgp --folds 2 " + QUICK,
        "inspect {model}",
    ],
)
def test_summaries_have_plain_words_and_three_digits(farpoint, command, train, paints, tmp_path):
    header, *lines = paints.read_text().splitlines(keepends=True)
    (old := tmp_path / "old.csv").write_text("".join([header, *lines[:1000]]))
    (rows := tmp_path / "new.csv").write_text("".join([header, *lines[1000:1500]]))
    files = {"model": train(old, "cost"), "rows": rows, "out": tmp_path / "out"}
    printed = farpoint(*command.format(**files).split()).stdout
    assert not re.search(r"ELBO|\bnats\b|mrae", printed), printed
    digits = [number.replace(".", "").lstrip("0") for number in re.findall(r"\d+\.\d+", printed)]
    assert max(map(len, digits), default=0) <= 3, printed
    assert re.search(r"\d", printed)
