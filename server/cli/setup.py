"""The commands that connect jobkeep to something else: a host, a browser, a shell."""

import click

from ..project import LiveProject
from . import flags


@click.command()
@flags.address
@click.option("--no-open", is_flag=True, help="Only print the page's address.")
@flags.project
def ui(no_open: bool) -> None:
    """Open a live dashboard of all projects' jobs.

    \b
    Examples:
      jobkeep ui
      jobkeep ui --port 9000 --no-open
    """
    from .. import serving

    projects, host = LiveProject(flags.project_options()), flags.given("host") or flags.HOST
    serving.serve_dashboard(projects, flags.given("state_dir"), host, flags.given("port"), not no_open)
