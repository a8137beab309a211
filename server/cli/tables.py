"""Tables: fitted and coloured on a terminal, whole and plain in a pipe."""

import sys
from collections.abc import Collection, Sequence

import click
from rich.console import Console
from rich.table import Table
from rich.text import Text

from . import words

Cell = str | tuple[str, str]
"""Text, or text and its style."""

_GAP = 2
_NARROWEST = 16


def print_table(
    headings: Sequence[str],
    rows: Sequence[Sequence[Cell]],
    *,
    cut: Sequence[str],
    drop: Sequence[str],
    right: Collection[str] = (),
) -> None:
    """Leaves out empty columns. On a narrow terminal, those in `cut` shrink, and then those in `drop` go."""
    texts = [[_text(cell) for cell in row] for row in rows]
    used = {heading: at for at, heading in enumerate(headings) if any(row[at] for row in texts)}
    widths = {name: max(len(name), *(row[at].cell_len for row in texts)) for name, at in used.items()}
    console = Console()

    if sys.stdout.isatty():
        widths = _fitted(widths, console.width, cut, drop)
    console.size = _total(widths), len(rows) + 1

    table = Table(box=None, padding=(0, _GAP, 0, 0), pad_edge=False)
    for name, width in widths.items():
        table.add_column(name, width=width, no_wrap=True, justify="right" if name in right else "left")
    for row in texts:
        table.add_row(*(row[used[name]] for name in widths))
    with console.capture() as captured:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()), color=True)


def _fitted(wanted: dict[str, int], room: int, cut: Sequence[str], drop: Sequence[str]) -> dict[str, int]:
    widths = {name: min(width, _NARROWEST) if name in cut else width for name, width in wanted.items()}
    for name in drop:
        if _total(widths) > room:
            widths.pop(name, None)
    for name in filter(widths.__contains__, reversed(cut)):
        widths[name] = min(wanted[name], widths[name] + max(0, room - _total(widths)))
    return widths


def _total(widths: dict[str, int]) -> int:
    return sum(widths.values()) + _GAP * (len(widths) - 1)


def _text(cell: Cell) -> Text:
    text, style = (cell, "") if isinstance(cell, str) else cell
    return Text(words.one_line(text), style)
