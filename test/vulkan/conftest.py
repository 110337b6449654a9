"""These tests need a Vulkan device, which utils/with-lavapipe provides."""

import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def faulty_loader(tmp_path_factory):
    """The environment of a process whose loader has the faults that FAULT names."""
    folder = tmp_path_factory.mktemp("loader")
    source = Path(__file__).with_name("faulty_loader.c")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", folder / "libvulkan.so.1"], check=True)
    real = subprocess.check_output(["cc", "-print-file-name=libvulkan.so.1"], text=True).strip()
    paths = [str(folder), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
    return {"LD_LIBRARY_PATH": ":".join(paths), "REAL_LOADER": real}
