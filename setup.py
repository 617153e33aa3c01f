"""Builds farpoint._native with CMake, or takes it from the build folder $FARPOINT_BUILD."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).resolve().parent


def compile_in(folder: Path) -> None:
    if not shutil.which("cmake"):
        sys.exit("farpoint needs CMake and the libraries of scripts/packages-python.txt")
    options = ["-DFARPOINT_PROGRAM=OFF", "-DFARPOINT_PYTHON=ON"]
    options.append(f"-DPython_EXECUTABLE={sys.executable}")
    if pybind11 := importlib.util.find_spec("pybind11"):  # Otherwise it is the system's.
        options.append(f"-Dpybind11_ROOT={Path(str(pybind11.origin)).parent}")
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", str(len(os.sched_getaffinity(0))))
    subprocess.run(["cmake", "-S", ROOT, "-B", folder, *options], check=True)
    subprocess.run(["cmake", "--build", folder, "--target", "_native", "-j", jobs], check=True)


class BuildWithCMake(build_ext):
    def build_extension(self, extension: Extension) -> None:
        folder = Path(os.environ.get("FARPOINT_BUILD", self.build_temp))
        if "FARPOINT_BUILD" not in os.environ:
            compile_in(folder)
        module = Path(self.get_ext_fullpath(extension.name))
        module.parent.mkdir(parents=True, exist_ok=True)
        built = folder / "python/farpoint" / module.name
        subprocess.run(["strip", "-o", module, built], check=True)


setup(
    ext_modules=[Extension("farpoint._native", [])],
    cmdclass={"build_ext": BuildWithCMake},
    options={"build": {"build_base": "build/wheel"}},
)
