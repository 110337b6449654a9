"""librlx exports what the public headers declare, and all that a release has."""

import json
from pathlib import Path

import pytest
from installing import BUILD, ROOT, output

SCOPES = {"NamespaceDecl", "CXXRecordDecl", "FriendDecl"}
NEEDS_NO_SYMBOL = {"isImplicit", "explicitlyDefaulted", "explicitlyDeleted", "pure"}
THROWN = {"_ZTIN3rlx5ErrorE", "_ZTSN3rlx5ErrorE"}


@pytest.fixture(scope="module")
def exported():
    return set(output("nm", "-Dj", "--defined-only", BUILD / "lib/librlx.so").split())


def public_declarations():
    folders = [ROOT / name / "include" for name in ("ir", "builder", "api")]
    source = "".join(f'#include "{h}"\n' for folder in folders for h in folder.rglob("*.h"))
    command = ["clang++-22", "-std=c++20", "-fsyntax-only", "-xc++", "-"]
    command += ["-Xclang", "-ast-dump=json", "-Xclang", "-ast-dump-filter=rlx"]
    text = output(*command, *(f"-I{folder}" for folder in folders), input=source)
    # Clang prints one object after another.
    return json.loads("[" + text.replace("\n}\n{", "\n},\n{") + "]")


def symbols_for(nodes):
    """Those that a user needs from the library. Templates and inline functions have none."""
    for node in nodes:
        inner = node.get("inner", [])
        has_body = any(child.get("kind") == "CompoundStmt" for child in inner)
        if node["kind"] in SCOPES:
            yield from symbols_for(inner)
        elif "mangledName" in node and not has_body and NEEDS_NO_SYMBOL.isdisjoint(node):
            name = node["mangledName"]
            # Clang names the constructor or destructor of a complete object, but not a base's.
            yield from (name, name.replace("C1E", "C2E", 1).replace("D1Ev", "D2Ev"))


def test_the_exports_are_what_the_headers_declare(exported):
    assert exported == set(symbols_for(public_declarations())) | THROWN


def test_no_symbol_of_a_release_is_lost(exported):
    released = set(Path(__file__).with_name("exports-0.1.txt").read_text().split())
    assert released > THROWN
    assert released - exported == set()
