"""Draws the first table that the benchmark prints as a bar chart: `chart.py < tables.md > chart.svg`."""

import sys
from itertools import takewhile

LEFT = 100
SCALE = 110
ROW = 40
SERIES = [("rsc", 1, "#1f6feb"), ("CUDA", 3, "#76b900"), ("GLSL", 4, "#8b949e")]


def first_table(lines: list[str]) -> list[list[str]]:
    start = next(index for index, line in enumerate(lines) if line.startswith("| ---")) + 1
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in takewhile(str.strip, lines[start:])]
    # The histogram's bar would be forty times as long as the next.
    return [row for row in rows if row[1] and row[0] != "histogram"]


def text(x: float, y: float, words: str, extra: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{extra}>{words}</text>'


def main() -> None:
    rows = first_table(sys.stdin.read().splitlines())
    height = 50 + ROW * len(rows)
    print(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="640" height="{height}" font-family="sans-serif" font-size="13">'
    )
    print('<rect width="100%" height="100%" fill="white"/>')
    print(text(LEFT, 22, "Speed, where the faster port is 1"))
    for position, (name, _, colour) in enumerate(SERIES):
        print(text(420 + 55 * position, 22, name, f' fill="{colour}" font-weight="bold"'))
    for index, row in enumerate(rows):
        top = 40 + ROW * index
        port = min(float(row[3]), float(row[4]))
        print(text(LEFT - 8, top + 20, row[0], ' text-anchor="end"'))
        for position, (_, column, colour) in enumerate(SERIES):
            width = SCALE * port / float(row[column])
            print(f'<rect x="{LEFT}" y="{top + 10 * position}" width="{width:.0f}" height="9" fill="{colour}"/>')
        print(text(LEFT + SCALE * port / float(row[1]) + 6, top + 10, row[7]))
    print("</svg>")


if __name__ == "__main__":
    main()
