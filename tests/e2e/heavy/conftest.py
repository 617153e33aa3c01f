"""Fixtures for scripts/check-deployment, which prepares build/heavy and runs these tests."""

import os
import socket

import pytest
from deployed import Container
from harness import PROGRAM, ROOT, TOOLS, run


@pytest.fixture(scope="session", autouse=True)
def only_loopback():
    """The images listen on every interface, and on fixed ports."""
    interfaces = run("ip", "-brief", "link", "show", "up").stdout.splitlines()
    assert [line.split()[0] for line in interfaces] == ["lo"], "run scripts/check-deployment"
    socket.create_server(("::1", 0), family=socket.AF_INET6).close()


@pytest.fixture
def container():
    """container(image, *volumes) makes a Container, which goes with the test."""
    made = []

    def container(image, *volumes, hosts=()):
        made.append(Container(image, volumes, hosts))
        return made[-1]

    yield container
    for each in made:
        run("buildah", "rm", each.name)


@pytest.fixture
def shell(tmp_path):
    """The options of a process that runs the manual's commands, as if in the repository's root."""
    (tmp_path / "deploy").symlink_to(ROOT / "deploy")
    path = os.pathsep.join([str(PROGRAM.parent), str(TOOLS / "bin"), os.environ["PATH"]])
    return {"cwd": tmp_path, "env": os.environ | {"PATH": path}}
