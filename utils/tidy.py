"""Runs clang-tidy on those of the files that have not passed it in their present form.

A pass is noted in the user's cache folder, under a hash of all that it depends on: the tool, its
configuration, this script, the file's flags, and the name and content of all that the file reads.
The checkout's own path is left out, so checkouts share the notes.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SCRIPT = Path(__file__).resolve()
ROOT = SCRIPT.parents[1]
CONFIG = ROOT / ".clang-tidy"
TIDY = "clang-tidy-22"
NOTES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rlx-tidy"
MOST_NOTES = 10_000
JOBS = len(os.sched_getaffinity(0))

# An entry of compile_commands.json.
Command = dict[str, str]


@functools.cache
def digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def files_read(commands: list[Command]) -> dict[str, set[str]]:
    """For each source, all that it reads. A source that cannot be preprocessed is left out."""

    def as_text(command: str) -> str:
        # The text of a precompiled header lies beside it. clang-tidy defines this macro.
        command = re.sub(r"-include-pch (-Xclang .*?\.hxx)\.pch", r"-include \1", command)
        return f"{command} -D__clang_analyzer__"

    database = [each | {"command": as_text(each["command"])} for each in commands]
    scan = ["clang-scan-deps-22", "-compilation-database=/dev/stdin", "-format=experimental-full"]
    report = subprocess.run(scan, input=json.dumps(database), capture_output=True, text=True).stdout
    found: dict[str, set[str]] = defaultdict(set)
    for unit in json.loads(report)["translation-units"]:
        for each in unit["commands"]:
            found[each["input-file"]].update(each["file-deps"])
    return found


def notes_of(sources: list[str], build: Path) -> dict[str, Path]:
    """Where each source's pass is noted. One with no command of its own has no note."""
    database = json.loads((build / "compile_commands.json").read_text())
    commands = [each for each in database if each["file"] in sources]
    tools = [digest(str(path)) for path in (shutil.which(TIDY), CONFIG, SCRIPT)]
    notes = {}
    for source, files in files_read(commands).items():
        flags = [each["command"] for each in commands if each["file"] == source]
        parts = [*tools, *flags, *(f"{file} {digest(file)}" for file in files)]
        key = "\n".join(sorted(part.replace(str(ROOT), "<root>") for part in parts))
        notes[source] = NOTES / hashlib.sha256(os.fsencode(key)).hexdigest()
    return notes


def passes(source: str, build: Path) -> bool:
    command = [TIDY, f"-p={build}", f"--config-file={CONFIG}", "--quiet", source]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if result.returncode != 0:
        sys.stdout.buffer.write(result.stdout)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of compile_commands.json")
    parser.add_argument("sources", nargs="+", type=os.path.abspath, metavar="source")
    args = parser.parse_args()

    before = notes_of(args.sources, args.build)
    known = [source for source, note in before.items() if note.exists()]
    new = [source for source in args.sources if source not in known]
    with ThreadPoolExecutor(JOBS) as pool:
        results = pool.map(lambda source: passes(source, args.build), new)
        passed = [source for source, ok in zip(new, results, strict=True) if ok]

    # A file that was edited meanwhile may not be the one that passed.
    digest.cache_clear()
    after = notes_of(passed, args.build) if passed else {}
    NOTES.mkdir(parents=True, exist_ok=True)
    for source in known + [source for source in after if after[source] == before.get(source)]:
        before[source].touch()
    for note in sorted(NOTES.iterdir(), key=os.path.getmtime)[:-MOST_NOTES]:
        note.unlink()
    print(f"clang-tidy: {len(passed)} of {len(new)} files pass, and {len(known)} passed before")
    return int(len(passed) < len(new))


if __name__ == "__main__":
    sys.exit(main())
