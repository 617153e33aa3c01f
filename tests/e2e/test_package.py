"""The Debian package and the wheel, unpacked outside the checkout."""

import os
import re
import shutil
import sys

import pytest
from harness import ROOT, Server, csv_rows, run


@pytest.fixture(scope="module")
def package(program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    run("cpack", "-B", folder, cwd=program.parent)
    [path] = folder.glob("farpoint_*.deb")
    return path


@pytest.fixture(scope="module")
def prefix(package):
    run("dpkg-deb", "--extract", package, package.parent / "root")
    return package.parent / "root/usr"


def build(source, prefix, *options):
    run("cmake", "-GNinja", source, f"-DCMAKE_PREFIX_PATH={prefix}", *options, cwd=source)
    run("ninja", cwd=source)


def test_it_trains_serves_and_predicts(prefix, sensors, spawn, tmp_path):
    program, model = prefix / "bin/farpoint", tmp_path / "pump.farpoint"
    table = sensors("--rows", 500)
    run(program, "train", table, "--target", "power_kw", "--steps", 50, "--out", model, cwd="/")
    listen = ["--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0"]
    server = spawn(program, "serve", model, *listen, kind=Server, cwd="/")
    server.wait_until_ready()
    local = run(program, "predict", model, table).stdout
    assert len(csv_rows(local)) == 500
    assert run(program, "predict", "pump", table, "--server", server.address).stdout == local


def test_the_wheel_trains_a_model_that_the_server_serves(program, sensors, serve, tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT / "client/python", source / "client/python")
    for name in ("pyproject.toml", "setup.py"):
        shutil.copy(ROOT / name, source)
    pip = [sys.executable, "-m", "pip"]
    built = os.environ | {"FARPOINT_BUILD": str(program.parent)}
    run(*pip, "wheel", "--no-deps", "--no-build-isolation", source, cwd=tmp_path, env=built)
    [wheel] = tmp_path.glob("farpoint-*-cp3*.whl")
    run(*pip, "install", "--no-deps", "--no-index", "--target", tmp_path / "site", wheel)

    table = sensors("--rows", 500)
    script = f"""if True:
        import farpoint, pandas
        assert "site" in farpoint.__file__
        model = farpoint.train(pandas.read_csv("{table}"), "power_kw", steps=50)
        model.save("pump.farpoint")
        print(model.predict("{table}")["mean"][0])"""
    mean = run(sys.executable, "-c", script, cwd=tmp_path, env={"PYTHONPATH": "site"}).stdout
    server = serve(tmp_path / "pump.farpoint")
    served = csv_rows(run(program, "predict", "pump", table, "--server", server.address).stdout)
    assert float(served[0]["mean"]) == pytest.approx(float(mean), rel=1e-6)


def test_it_names_its_libraries_and_not_the_checkout(package, prefix):
    assert "libgrpc++" in run("dpkg-deb", "--field", package, "Depends").stdout
    run("grep", "-rIF", ROOT, prefix, status=1)


def test_it_carries_its_licence_and_that_of_chart_js(prefix):
    terms = (prefix / "share/doc/farpoint/copyright").read_text()
    assert (ROOT / "LICENSE").read_text() in terms
    assert "Upstream-Name: chart.js" in terms


def test_the_protos_compile(prefix):
    folder = prefix / "share/farpoint/proto"
    protos = sorted(path.relative_to(folder) for path in folder.rglob("*.proto"))
    assert len(protos) == len(list((ROOT / "proto").rglob("*.proto")))
    run("protoc", "-o", os.devnull, *protos, cwd=folder)


def test_a_program_embeds_the_predictor_without_grpc(
    prefix, farpoint, pump_model, sensors, tmp_path
):
    source = shutil.copytree(ROOT / "examples/embed", tmp_path / "embed")
    build(source, prefix, "-DCMAKE_DISABLE_FIND_PACKAGE_gRPC=ON")
    assert "grpc" not in run("ldd", source / "embed").stdout

    table = sensors("--rows", 1, "--seed", 1)
    *features, _ = csv_rows(table.read_text())[0].values()
    [expected] = csv_rows(farpoint("predict", pump_model, table).stdout)
    mean = re.match(r"mean (\S+)", run(source / "embed", pump_model, *features).stdout)[1]
    assert float(mean) == pytest.approx(float(expected["mean"]), rel=1e-5)


def test_the_client_example_builds_with_every_header(prefix, serve, pump_model, tmp_path):
    includes = "".join(f'#include "{path}"\n' for path in (prefix / "include").rglob("*.h"))
    (tmp_path / "main.cc").write_text(includes + (ROOT / "examples/predict.cc").read_text())
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\n"
        "project(user CXX)\n"
        "find_package(farpoint REQUIRED COMPONENTS client)\n"
        "add_executable(main main.cc)\n"
        "target_link_libraries(main farpoint::client)\n"
    )
    build(tmp_path, prefix)
    odd_row = run(tmp_path / "main", serve(pump_model).address, "pump", *[0] * 6).stdout
    assert "is_ood: 1" in odd_row


# Each prints the completions of the line in $LINE, from the files under $SHARE.
COMPLETERS = {
    "bash": """
        source "$SHARE/bash-completion/completions/farpoint"
        read -ra COMP_WORDS <<<"$LINE"
        [[ $LINE != *' ' ]] || COMP_WORDS+=('')
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _farpoint farpoint "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        printf '%s\\n' "${COMPREPLY[@]}"
    """,
    "fish": """
        source $SHARE/fish/vendor_completions.d/farpoint.fish
        complete -C $LINE | cut -f1
    """,
    # zsh completes only at a terminal. Here Tab lists the matches, and Ctrl-B ends the output.
    "zsh": r"""
        zmodload zsh/zpty
        zpty shell TERM=dumb zsh -fi
        zpty -w shell 'fpath+=$SHARE/zsh/vendor-completions; autoload compinit; compinit -uD
          zstyle ":completion:*" verbose no; LISTMAX=999; bindkey "^I" list-choices
          bindkey -s "^B" "^Uprint en\\\\d^M"; print rea\dy'
        zpty -r shell out '*ready*'
        zpty -wn shell $LINE$'\t\x02'
        zpty -r shell out $'*\nend*'
        print -r -- $out | sed '1,/farpoint/d; /farpoint/,$d'
    """,
}


@pytest.mark.parametrize("shell", COMPLETERS)
def test_completions_offer_the_real_commands_flags_and_choices(shell, prefix, farpoint, tmp_path):
    environment = {
        "PATH": f"{prefix / 'bin'}:{os.environ['PATH']}",
        "SHARE": str(prefix / "share"),
        "HOME": str(tmp_path),
    }

    def complete(line):
        env = environment | {"LINE": line}
        return set(run(shell, "-c", COMPLETERS[shell], env=env, cwd=tmp_path).stdout.split())

    assert complete("farpoint c") == {"calibrate", "compare"}
    assert complete("farpoint predict --fa") == {"--fail-on-ood", "--false-alarm-rate"}
    assert complete("farpoint predict --format ") == {"csv", "jsonl"}
    for command in ("train", "serve"):
        listed = re.findall(r"^  (?:-.,)?(--[a-z-]+)", farpoint(command, "--help-all").stdout, re.M)
        assert len(listed) > 10
        assert complete(f"farpoint {command} --") == set(listed)
