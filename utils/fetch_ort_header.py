"""Installs ONNX Runtime's C headers and licence from conda-forge, since PyPI's package has none.

Usage: fetch_ort_header.py FOLDER
"""

import asyncio
import shutil
import sys
import tempfile
from pathlib import Path

import rattler

PACKAGE = "onnxruntime-cpp ==1.24.2 *_cpu"


async def fetch(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        cache, prefix = Path(scratch, "cache"), Path(scratch, "prefix")
        # The headers are the same for each architecture.
        (records,) = await rattler.Gateway(cache_dir=cache).query(
            ["conda-forge"], ["linux-64"], [PACKAGE], recursive=False
        )
        await rattler.install(records[:1], prefix, cache_dir=cache, show_progress=False)
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(next(cache.glob("*/info/licenses/LICENSE")), folder)
        # Its presence marks the folder as complete, so it comes last.
        main = next(prefix.rglob("onnxruntime_c_api.h"))
        for header in [*main.parent.glob("onnxruntime_*_c_api.h"), main]:
            shutil.copy(header, folder)


if __name__ == "__main__":
    asyncio.run(fetch(Path(sys.argv[1])))
