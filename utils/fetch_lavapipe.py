"""Installs Mesa's software driver for Vulkan, the validation layer and spirv-val from conda-forge.

Debian 12's driver has no cooperative matrices, and silently ends long loops.

Usage: fetch_lavapipe.py FOLDER
"""

import asyncio
import sys
import tempfile
from pathlib import Path

import rattler

PACKAGES = ["mesa-lavapipe 26.2.*", "vulkan-validation-layers", "libvulkan-loader", "spirv-tools"]


async def fetch(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as cache:
        records = await rattler.solve(
            ["conda-forge"],
            PACKAGES,
            gateway=rattler.Gateway(cache_dir=Path(cache)),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, folder, cache_dir=Path(cache), show_progress=False)


if __name__ == "__main__":
    asyncio.run(fetch(Path(sys.argv[1]).absolute()))
