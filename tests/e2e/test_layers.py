"""Includes point one way: the way that the table in docs/architecture.md says."""

import re

from harness import ROOT

ROW = re.compile(r"^\| `((?:\w+/)?(\w+))` \|.*\|([\w, ]*)\|$", re.M)
INCLUDE = re.compile(r'^#include "((?!absl/|hwy/|google/|grpc|inference/|farpoint/v1/).*)"', re.M)
TABLE = ROW.findall((ROOT / "docs/architecture.md").read_text())
PATHS = {name: path for path, name, _ in TABLE}
BELOW = {name: re.findall(r"\w+", names) for _, name, names in TABLE}
# The public headers that a folder implements. The others are plain data, or the base.
OWNERS = {"client.h": "client", "model_file.h": "store", "predictor.h": "predict"}


def allowed(folder):
    return {folder}.union(*(allowed(other) for other in BELOW[folder]))


def folder_of(path):
    """The innermost folder of the table that holds the path."""
    holders = [name for name, folder in PATHS.items() if path.startswith(folder + "/")]
    return max(holders, key=lambda name: len(PATHS[name]), default=None)


def wrong_includes(folder, text):
    def owner(header):
        public = header.startswith("farpoint/")
        return OWNERS.get(header.partition("/")[2], folder) if public else folder_of(header)

    return [header for header in INCLUDE.findall(text) if owner(header) not in allowed(folder)]


def test_every_source_is_in_the_table_and_no_include_points_the_wrong_way():
    for top in {path.partition("/")[0] for path in PATHS.values()}:
        for source in [*(ROOT / top).rglob("*.cc"), *(ROOT / top).rglob("*.h")]:
            folder = folder_of(str(source.relative_to(ROOT)))
            assert folder, source
            assert wrong_includes(folder, source.read_text()) == [], source


def test_a_wrong_include_would_be_seen():
    headers = ("data/formats/image/image.h", "farpoint/predictor.h", "farpoint/rows.h")
    text = "".join(f'#include "{header}"\n' for header in headers)
    assert wrong_includes("client", text) == ["data/formats/image/image.h", "farpoint/predictor.h"]
    assert wrong_includes("train", text) == []


def test_public_headers_include_only_each_other():
    for header in (ROOT / "include/farpoint").iterdir():
        assert all(name.startswith("farpoint/") for name in INCLUDE.findall(header.read_text()))
