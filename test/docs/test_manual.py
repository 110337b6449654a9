"""Runs the code that the README and docs/ show, and follows their links.

The blocks of one page and one language run in order, as one program. A block under a
`<!-- not run: REASON -->` line is left out, and so is one of `text` or `json`. The
tutorial's blocks of `text` are its output.
"""

import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from installing import BUILD, DIGITS, ROOT, output
from streams import Stream

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TUTORIAL = ROOT / "docs/tutorial.md"
BLOCK = re.compile(r"^(<!-- not run: .+ -->\n)?```(\w*)\n((?s:.*?))^```$", re.M)


def code_of(page, language):
    blocks = BLOCK.findall(page.read_text())
    return [code for skipped, kind, code in blocks if kind == language and not skipped]


def pages_with(language):
    pages = [page for page in PAGES if page != TUTORIAL and code_of(page, language)]
    assert pages
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def as_program(page, language, includes):
    code = "".join(code_of(page, language))
    own = re.findall(r"^#include .*\n", code, re.M)
    body = re.sub(r"^#include .*\n", "", code, flags=re.M)
    head = "".join([*(f"#include <{name}>\n" for name in includes), *own])
    return f"{head}int main() {{\n{body}}}\n"


@pytest.fixture
def folder(tmp_path):
    """Looks like a checkout, in which the reader has put the files that the pages name."""
    (tmp_path / "build").symlink_to(BUILD)
    for name in ("bench", "examples", "test", "utils"):
        (tmp_path / name).symlink_to(ROOT / name)
    for name in ("model.onnx", "digits.onnx"):
        shutil.copy(DIGITS / "digits.onnx", tmp_path / name)
    images = np.load(DIGITS / "images.npy")
    np.save(tmp_path / "images.npy", images)
    np.save(tmp_path / "image.npy", images[:1])

    stream = Stream()
    image, scale = stream.init(images[:1]), stream.init(images[1:2], is_weight=True)
    for stream.count in (41, 57):
        image = stream.op("NumericFloat.Mul", image.shape, lhs=image, rhs=scale)
    stream.save(tmp_path)
    shutil.copy(tmp_path / "stream.safetensors", tmp_path / "w.safetensors")
    return tmp_path


def run_commands(page, folder):
    llvm = Path(shutil.which("mlir-translate-22")).resolve().parent
    tools = [BUILD / "bin", llvm, Path(sys.executable).parent]
    path = os.pathsep.join([*map(str, tools), os.environ["PATH"]])
    script = "".join(code_of(page, "sh"))
    return output(
        "bash", "-euxo", "pipefail", "-c", script, cwd=folder, env=os.environ | {"PATH": path}
    )


@pages_with("sh")
def test_commands(page, folder):
    (folder / "main.c").write_text(as_program(page, "c", ["stdio.h"]))
    run_commands(page, folder)


@pytest.mark.usefixtures("minilm_path")
def test_the_tutorial_prints_what_it_shows(tmp_path):
    (tmp_path / "main.c").write_text("".join(code_of(TUTORIAL, "c")))
    printed = run_commands(TUTORIAL, tmp_path)
    printed += output(sys.executable, "-c", "".join(code_of(TUTORIAL, "python")), cwd=tmp_path)
    shown = code_of(TUTORIAL, "text")
    assert shown
    for text in shown:
        assert text in printed


@pages_with("python")
def test_python(page, folder):
    given = "import numpy as np, onnx, rlx\nimage = np.load('image.npy')\n"
    output(sys.executable, "-c", given + "".join(code_of(page, "python")), cwd=folder)


@pages_with("cpp")
def test_cpp(page, folder):
    (folder / "main.cpp").write_text(as_program(page, "cpp", ["rlx/rlx.h", "iostream"]))
    headers = [f"-I{ROOT / part}/include" for part in ("ir", "builder", "api")]
    library = [BUILD / "lib/librlx.so", f"-Wl,-rpath,{BUILD / 'lib'}"]
    output("clang++-22", "-std=c++20", "main.cpp", *headers, *library, cwd=folder)
    output(folder / "a.out", cwd=folder)


@pages_with("mlir")
def test_ir(page):
    for module in code_of(page, "mlir"):
        output(BUILD / "bin/rlx", "run", "-", input=module)


def test_excerpts_are_in_the_source():
    marked = re.compile(r"^<!-- not run: from (\S+) -->\n```\w+\n((?s:.*?))^```$", re.M)
    excerpts = [found for page in PAGES for found in marked.findall(page.read_text())]
    assert excerpts
    for name, code in excerpts:
        assert "".join(code.split()) in "".join((ROOT / name).read_text().split())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_block_has_a_known_language(page):
    kinds = {kind for skipped, kind, _ in BLOCK.findall(page.read_text()) if not skipped}
    assert kinds <= {"sh", "python", "cpp", "c", "mlir", "json", "text"}
    assert code_of(page, "sh") or not code_of(page, "c")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text()))
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            anchors = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            assert anchor in anchors, f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"^\| \[.*?\]\((docs/\S+)\)", PAGES[0].read_text(), re.M))
    assert listed == {str(page.relative_to(ROOT)) for page in PAGES[1:]}
