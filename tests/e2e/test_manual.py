"""Every command of the README and the guides runs, and prints what the page shows.

On a page, a line of `...` stands for any lines, and `...` within a line for any words. A page may
leave out the messages, which begin with `farpoint: `, but those that it shows must be said.
"""

import contextlib
import functools
import os
import re
import shlex
import shutil
import sys

import pytest
from harness import ROOT, Server, fetch, free_address, run, wait_for

PAGES = [ROOT / "README.md", ROOT / "docs/targets.md", *sorted((ROOT / "docs/guides").glob("*.md"))]
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", re.M)
MESSAGE = re.compile(r"^farpoint: .*\n", re.M)
DEFAULTS = {"FARPOINT_LISTEN": "127.0.0.1:50051", "FARPOINT_METRICS_LISTEN": "127.0.0.1:9464"}


@pytest.fixture(scope="module")
def folder(program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    (folder / "scripts").symlink_to(ROOT / "scripts")
    (folder / "build").mkdir()
    (folder / "build/farpoint").symlink_to(program)
    return folder


def stable_lines(text):
    """Without numbers and checksums, which change with the machine, or the padding around them."""
    number = r'\b(?=[a-f]*\d)[0-9a-f]{8}\b|"[a-f]{8}"|[-+]?\d+(\.\d+)?(e[-+]\d+)?'
    lines = re.sub(number, "#", text).replace('"#"', "#").replace("# min # s", "# s").splitlines()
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
    free = functools.cache(lambda address: free_address())
    text = re.sub(r"127\.0\.0\.1:\d+", lambda found: free(found[0]), page.read_text())
    path = f"{program.parent}:{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
    variables = {name: free(address) for name, address in DEFAULTS.items()}
    options = {"cwd": folder, "env": os.environ | variables | {"PATH": path, "no_proxy": "*"}}
    commands = COMMAND.findall(text)
    assert any(shown for _, shown in commands)
    for command, shown in commands:
        if not command.endswith("&"):
            done = run("bash", "-c", command, **options)
            assert shows(MESSAGE.sub("", shown), done.stdout), f"$ {command}\n{done.stdout}"
            said = "...\n".join(["", *MESSAGE.findall(shown), ""])
            assert shows(said, done.stderr), f"$ {command}\n{done.stderr}"
        elif " serve " in command:
            spawn(*shlex.split(command[:-1]), kind=Server, **options).wait_until_ready()
        else:
            spawn(*shlex.split(command[:-1]), **options)
    for prometheus, dashboard in re.findall(r"(http://[\d.:]+)(/consoles/[\w.]+html)", text):
        wait_for(functools.partial(has_counted_rows, prometheus), "Prometheus to count the rows")
        assert "<title>farpoint" in fetch(prometheus + dashboard)


def has_counted_rows(prometheus):
    with contextlib.suppress(OSError):  # It may not be listening yet.
        return "__name__" in fetch(f"{prometheus}/api/v1/query?query=farpoint_rows_total%3E0")


def tls_commands():
    """The indented commands under "TLS and tokens"."""
    text = (ROOT / "docs/serving.md").read_text().split("## TLS and tokens")[1].split("\n## ")[0]
    return re.findall(r"(?m)^    (\S.*)", text.replace("\\\n", ""))


def test_the_tls_commands_serve_both_transports(program, pump_model, spawn, tmp_path):
    shutil.copy(pump_model, tmp_path)
    (tmp_path / "build").mkdir()
    (tmp_path / "build/farpoint").symlink_to(program)
    grpc_address, http_address = free_address(), free_address()
    environment = {"PATH": os.environ["PATH"], "FARPOINT_LISTEN": grpc_address}
    options = {"cwd": tmp_path, "env": environment | {"FARPOINT_METRICS_LISTEN": "127.0.0.1:0"}}
    server, answered = None, 0
    for shown in tls_commands():
        command = shown.replace(":50051", grpc_address[9:]).replace(":8000", http_address[9:])
        if " serve " in command:
            assert server is None or server.stop() == 0
            server = spawn(*shlex.split(command), kind=Server, **options)
            server.wait_until_ready()
        else:
            output = run("bash", "-c", command, **options).stdout
            answered += "power_kw" in output
    assert answered == 4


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
