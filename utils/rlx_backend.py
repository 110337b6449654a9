"""The build backend: scikit-build-core, with a toolchain before it and auditwheel after it."""

import asyncio
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from scikit_build_core import build
from scikit_build_core.build import (
    build_sdist,
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
    prepare_metadata_for_build_editable,
    prepare_metadata_for_build_wheel,
)

import fetch_ort_header

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
]

ROOT = Path(__file__).resolve().parents[1]
HEADERS = "cmake.define.RLX_ORT_INCLUDE_DIR"

Settings = dict[str, Any]


def conda_prefix() -> Path | None:
    """The environment of this Python, if utils/make-conda-env made it."""
    prefix = Path(sys.base_prefix)
    return prefix if any(prefix.glob("conda-meta/mlir-22.*")) else None


def check_debian_packages(root: Path = Path("/")) -> None:
    """Each line of the list has a package, and a file that shows it to be there."""
    lines = (ROOT / "cmake/debian-packages.txt").read_text().splitlines()
    wanted = dict(line.split() for line in lines)
    wanted["python3-dev"] = f"{sysconfig.get_path('include')}/Python.h"
    if missing := [name for name, file in wanted.items() if not (root / file[1:]).exists()]:
        raise SystemExit(
            "rlx cannot be built without some system packages. On Debian 12, run:\n\n"
            f"  sudo apt-get install {' '.join(missing)}\n\n"
            "Elsewhere, build it from conda-forge's packages, as docs/install.md describes."
        )


def with_toolchain(settings: Settings | None) -> Settings:
    chosen: Settings = {}
    if prefix := conda_prefix():
        chosen["cmake.define.RLX_CONDA_PREFIX"] = str(prefix)
        chosen["cmake.define.CMAKE_C_COMPILER"] = str(prefix / "bin/clang")
        chosen["cmake.define.CMAKE_CXX_COMPILER"] = str(prefix / "bin/clang++")
    elif "cmake.define.MLIR_DIR" not in (settings or {}):
        check_debian_packages()
    chosen |= settings or {}
    folder = ROOT / "build/onnxruntime"
    if HEADERS not in chosen and not (folder / "onnxruntime_c_api.h").exists():
        try:
            asyncio.run(fetch_ort_header.fetch(folder))
        except Exception as error:
            raise SystemExit(
                f"cannot fetch ONNX Runtime's headers from conda-forge: {error}\n"
                f"Name a folder that has those of 1.24 or later: pip install -C {HEADERS}=DIR"
            ) from error
    return chosen


def build_editable(
    wheel_directory: str,
    config_settings: Settings | None = None,
    metadata_directory: str | None = None,
) -> str:
    settings = with_toolchain(config_settings)
    return str(build.build_editable(wheel_directory, settings, metadata_directory))


def build_wheel(
    wheel_directory: str,
    config_settings: Settings | None = None,
    metadata_directory: str | None = None,
) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        name = build.build_wheel(scratch, with_toolchain(config_settings), metadata_directory)
        wheel = Path(scratch, name)
        # A wheel from conda's packages uses the libraries of its environment.
        if not conda_prefix():
            repair = ["auditwheel", "repair", "--wheel-dir", "tagged", name]
            subprocess.run([sys.executable, "-m", *repair], cwd=scratch, check=True)
            (wheel,) = Path(scratch, "tagged").iterdir()
        shutil.move(wheel, Path(wheel_directory, wheel.name))
        return wheel.name
