"""Writes the linker version script of librlx from what the public headers declare.

Usage: list_exports.py OUTPUT CLANG INCLUDE_FOLDER...

Internal functions share the namespace, and often a name, with public ones, so patterns would
export too much. Clang gives the exact symbols.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Node = dict[str, Any]

SCOPES = {"NamespaceDecl", "CXXRecordDecl", "FriendDecl", "LinkageSpecDecl"}
FUNCTIONS = {
    "FunctionDecl",
    "CXXMethodDecl",
    "CXXConstructorDecl",
    "CXXDestructorDecl",
    "CXXConversionDecl",
}
NEEDS_NO_SYMBOL = {"isImplicit", "explicitlyDefaulted", "explicitlyDeleted", "pure", "init"}


def parse(clang: str, folders: list[Path]) -> Iterator[Node]:
    headers = sorted(header for folder in folders for header in folder.rglob("*.h"))
    command = [clang, "-std=c++20", "-fsyntax-only", "-xc++", "-"]
    command += [f"-I{folder}" for folder in folders]
    command += ["-Xclang", "-ast-dump=json", "-Xclang", "-ast-dump-filter=rlx"]
    source = "".join(f'#include "{header}"\n' for header in headers)
    text = subprocess.check_output(command, input=source, text=True).strip()
    while text:
        node, end = json.JSONDecoder().raw_decode(text)
        yield node
        text = text[end:].lstrip()


def declarations(node: Node) -> Iterator[Node]:
    """Functions and variables, but not templates, which their users instantiate."""
    if node["kind"] in SCOPES:
        for child in node.get("inner", []):
            yield from declarations(child)
    elif node["kind"] in {*FUNCTIONS, "VarDecl"} and "mangledName" in node:
        yield node


def is_defined(node: Node) -> bool:
    has_body = any(child.get("kind") == "CompoundStmt" for child in node.get("inner", []))
    return has_body or not NEEDS_NO_SYMBOL.isdisjoint(node)


def symbols(node: Node) -> Iterator[str]:
    name = node["mangledName"]
    yield name
    # Clang names the variant for a complete object. A derived class calls the one for a base.
    if node["kind"] == "CXXConstructorDecl":
        yield name.replace("C1E", "C2E", 1)
    elif node["kind"] == "CXXDestructorDecl":
        yield name.replace("D1Ev", "D2Ev")


def main() -> None:
    output, clang, *folders = sys.argv[1:]
    roots = parse(clang, [Path(folder) for folder in folders])
    nodes = [node for root in roots for node in declarations(root)]
    defined = {node["mangledName"] for node in nodes if is_defined(node)}
    names = {name for n in nodes if n["mangledName"] not in defined for name in symbols(n)}
    # The type information of the one class that is thrown.
    names |= {"_ZTIN3rlx5ErrorE", "_ZTSN3rlx5ErrorE"}
    lines = "".join(f"    {name};\n" for name in sorted(names))
    Path(output).write_text(f"{{\n  global:\n{lines}  local: *;\n}};\n")


if __name__ == "__main__":
    main()
