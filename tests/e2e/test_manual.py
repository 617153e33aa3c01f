"""Every command of the README and the guides runs, and prints what the page shows.

On a page, a line of `...` stands for any lines, and `...` within a line for any words.
"""

import os
import re
import shlex
import sys

import pytest
from harness import ROOT, Server, free_address, run

PAGES = [ROOT / "README.md", ROOT / "docs/targets.md", *sorted((ROOT / "docs/guides").glob("*.md"))]
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", re.M)


@pytest.fixture(scope="module")
def folder(program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    (folder / "scripts").symlink_to(ROOT / "scripts")
    (folder / "build").symlink_to(program.parent)
    return folder


def stable_lines(text):
    """Without numbers and checksums, which change with the machine, or the padding around them."""
    number = r'\b(?=[a-f]*\d)[0-9a-f]{8}\b|"[a-f]{8}"|[-+]?\d+(\.\d+)?(e[-+]\d+)?'
    lines = re.sub(number, "#", text).replace('"#"', "#").splitlines()
    return [" ".join(line.split()) + "\n" for line in lines]


def shows(shown, printed):
    pattern = "".join(
        r"(.*\n)*" if line == "...\n" else re.escape(line).replace(r"\.\.\.", ".*")
        for line in stable_lines(shown)
    )
    return re.fullmatch(pattern, "".join(stable_lines(printed))) is not None


def test_only_numbers_and_omissions_may_differ():
    printed = 'rows   12\nrmse   -0.5e-3\nsum "0a1b2c3d"\ndone\n'
    assert shows('rows 7\nrmse 2\nsum "abcdefab"\ndone\n', printed)
    assert shows("rows ...\n...\ndone\n", printed)
    assert not shows("rows 12\n", printed)
    assert not shows("rows 12\nmae 1\n...\n", printed)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_commands_print_what_is_shown(page, program, folder, spawn):
    text = page.read_text()
    for address in set(re.findall(r"127\.0\.0\.1:\d+", text)):
        text = text.replace(address, free_address())
    path = f"{program.parent}:{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
    options = {"cwd": folder, "env": os.environ | {"PATH": path, "no_proxy": "*"}}
    commands = COMMAND.findall(text)
    assert any(shown for _, shown in commands)
    for command, shown in commands:
        if command.endswith("&"):
            spawn(*shlex.split(command[:-1]), kind=Server, **options).wait_until_ready()
        else:
            printed = run("bash", "-c", command, **options).stdout
            assert shows(shown, printed), f"$ {command}\n{printed}"


def test_the_python_examples_run(program, folder, sensors):
    (folder / "readings.csv").write_text(sensors("--rows", 300).read_text())
    (folder / "faulty.csv").write_text(sensors("--rows", 100, "--faulty").read_text())
    code = "".join(re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/python.md").read_text()))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert run(sys.executable, "-c", code, cwd=folder, env=environment).stdout.endswith("[-1 -1]\n")


def test_the_links_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), (page, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.M)
                slugs = [re.sub(r"[^\w -]", "", line).replace(" ", "-") for line in headings]
                assert anchor in slugs, (page, target, anchor)


def test_help_begins_with_an_example_of_the_command(farpoint):
    for command in re.findall(r"^  ([a-z]+) ", farpoint("--help").stdout, re.M):
        assert farpoint(command, "--help").stdout.startswith(f"Example:\n    farpoint {command} ")
