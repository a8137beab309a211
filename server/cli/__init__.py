"""The command line."""

import click

from ...jobs.errors import Refused
from .. import VERSION
from ..project import LiveProject, ProjectOptions


@click.group(invoke_without_command=True)
@click.option("--cwd", metavar="FOLDER", help="The project. Default: the host's workspace, else this folder.")
@click.option("--pm", type=click.Choice(["npm", "pnpm", "yarn", "bun"]), help="The package manager.")
@click.option("--config", "-c", metavar="FILE", help="Settings, in place of jobkeep.toml.")
@click.option("--no-shell", is_flag=True, help="Let only the project's scripts run.")
@click.option("--state-dir", metavar="FOLDER", help="Where jobs and logs are kept.")
@click.option("--dev-tools", is_flag=True, help="List all five development tools.")
@click.option("--verbose", is_flag=True, help="Log to stderr.")
@click.version_option(VERSION, prog_name="jobkeep", message="%(prog)s %(version)s")
def jobkeep(
    cwd: str | None,
    pm: str | None,
    config: str | None,
    no_shell: bool,
    state_dir: str | None,
    dev_tools: bool,
    verbose: bool,
) -> None:
    """Runs a project's scripts as jobs that outlive their host. With no command, serves MCP on stdio."""
    from ..serving import serve

    try:
        projects = LiveProject(ProjectOptions(cwd=cwd, pm=pm, config=config, no_shell=no_shell))
        serve(projects, state_dir, dev_tools=dev_tools, verbose=verbose)
    except Refused as error:
        raise click.ClickException(str(error)) from None
