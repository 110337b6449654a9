"""Draws docs/benchmarks.svg from the first table of docs/benchmarks.md."""

import itertools
from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
LEFT, TOP, ROW, PIXELS_PER_UNIT = 170, 44, 30, 220
SERIES = (("one thread", "#1f6fb2"), ("two threads", "#8fc1e8"))


def read_ratios(page: str) -> dict[str, list[float]]:
    """For each model, the columns whose heading starts with "Ratio"."""
    lines = itertools.dropwhile(lambda line: not line.startswith("|"), page.splitlines())
    table = itertools.takewhile(lambda line: line.startswith("|"), lines)
    header, _, *rows = ([cell.strip(" *") for cell in line.split("|")[1:-1]] for line in table)
    columns = [index for index, heading in enumerate(header) if heading.startswith("Ratio")]
    return {row[0]: [float(row[index]) for index in columns] for row in rows}


def text(x: float, y: float, content: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(content)}</text>'


def bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="11" fill="{colour}"/>'


def draw(ratios: dict[str, list[float]]) -> str:
    width = LEFT + PIXELS_PER_UNIT * max(map(max, ratios.values())) + 50
    height = TOP + ROW * len(ratios) + 24
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for index, (label, colour) in enumerate(SERIES):
        x = LEFT + 120 * index
        parts += [bar(x, 14, 11, colour), text(x + 16, 24, label)]
    for row, (name, values) in enumerate(ratios.items()):
        y = TOP + ROW * row
        parts.append(text(LEFT - 8, y + 16, name, "end"))
        for index, (value, (_, colour)) in enumerate(zip(values, SERIES, strict=True)):
            parts.append(bar(LEFT, y + 12 * index, PIXELS_PER_UNIT * value, colour))
    for tick in [t for t in (1, 1.5, 2, 3) if LEFT + PIXELS_PER_UNIT * t < width]:
        x = round(LEFT + PIXELS_PER_UNIT * tick)
        stroke = "black" if tick == 1 else "#bbb"
        parts.append(f'<path d="M{x} {TOP - 6}V{height - 24}" stroke="{stroke}"/>')
        parts.append(text(x, height - 8, "the faster peer" if tick == 1 else f"{tick}x", "middle"))
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    page = (DOCS / "benchmarks.md").read_text(encoding="utf-8")
    (DOCS / "benchmarks.svg").write_text(draw(read_ratios(page)), encoding="utf-8")
