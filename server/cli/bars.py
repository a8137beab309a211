"""Progress bars on stderr, against each job's usual duration."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING

from ..progress import Progress, Update
from . import flags, words

if TYPE_CHECKING:
    import rich.progress


@contextmanager
def progress_bars() -> Iterator[Callable[[], Progress | None]]:
    """Gives a maker of bars. Nothing is loaded or drawn off a terminal, nor for a wait that ends at once."""

    @cache
    def display() -> "rich.progress.Progress":
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn
        from rich.table import Column

        message = TextColumn(
            "{task.description}", markup=False, table_column=Column(ratio=1, no_wrap=True, overflow="ellipsis")
        )
        return shown.enter_context(
            Progress(BarColumn(24), message, console=Console(stderr=True), transient=True, expand=True)
        )

    def new_bar() -> Progress:
        task = cache(lambda: display().add_task("", total=None))

        async def report(update: Update) -> None:
            # A job that takes longer than usual is not done: its bar stays short of the end.
            total = update.usual_seconds and max(update.usual_seconds, update.seconds * 1.05)
            message = words.one_line(update.message)
            display().update(task(), description=message, completed=update.seconds, total=total, refresh=True)

        return report

    with ExitStack() as shown:
        yield new_bar if os.isatty(2) and not flags.given("json") else lambda: None
