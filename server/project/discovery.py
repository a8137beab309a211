"""Puts a project together from its script sources and its settings."""

from dataclasses import dataclass, field
from pathlib import Path

from ...jobs import limits
from .exposure import expose
from .inputs import Inputs
from .project import Project
from .root import JUSTFILES, MAKEFILES, SOURCE_FILES, ProjectOptions, find_config, find_root
from .script import Found
from .settings import Policy, load_policy
from .sources import commands, package_json


@dataclass(frozen=True, slots=True)
class Reading:
    """A project with what it was read from, for the next reading to compare and fall back on."""

    project: Project
    policy: Policy
    settings_inputs: Inputs
    script_inputs: Inputs
    manifests: dict[str, package_json.Manifest] = field(repr=False)


def load_project(options: ProjectOptions) -> Project:
    root = find_root(options)
    return read_project(root, find_config(options, root), options, None).project


def read_project(root: Path, config: str | None, options: ProjectOptions, previous: Reading | None) -> Reading:
    folder, settings_inputs, inputs = str(root), Inputs(), Inputs()
    policy = load_policy(folder, config, options.no_shell, settings_inputs, previous.policy if previous else None)
    problems = list(policy.problems)
    files = inputs.present(folder, SOURCE_FILES)

    packages = package_json.Packages(folder, inputs, problems, previous.manifests if previous else {})
    manifest = packages.read(folder) if "package.json" in files else package_json.Manifest()
    manager = packages.manager(options.pm, manifest)
    found = [*commands.discover(policy.settings, folder), *package_json.scripts(manifest, folder, manager)]
    if name := next((name for name in files if name in JUSTFILES), None):
        from .sources import justfile

        found += justfile.discover(folder, name, inputs, problems)
    if name := next((name for name in files if name in MAKEFILES), None):
        from .sources import makefile

        found += makefile.discover(folder, name, inputs, problems)
    found += packages.workspace_scripts(manifest, "pnpm-workspace.yaml" in files, manager)

    scripts, hidden = expose(_by_name(found, problems), policy, folder, manifest.name, problems)
    project = Project(
        root=root,
        found=bool(files or policy.settings.path),
        settings=policy.settings,
        package_manager=manager,
        restricted_by=policy.restricted_by,
        scripts=scripts,
        hidden=hidden,
        problems=[problem.encode(errors="replace").decode() for problem in problems],
        dependencies=manifest.dependencies,
        rules=policy.rules,
    )
    return Reading(project, policy, settings_inputs, inputs, packages.manifests)


def _by_name(scripts: list[Found], problems: list[str]) -> dict[str, Found]:
    named: dict[str, Found] = {}
    for script in scripts:
        name = f"{script.package.label}/{script.name}" if script.package else script.name
        if name in named and named[name].source == "settings":
            continue
        if name in named:
            name = script.full_name
        if not name.isprintable() or len(name) > limits.NAME_CHARS:
            problems.append(f"The script {name!r:.80} in {script.cwd} has an unprintable or overlong name.")
        elif name in named:
            problems.append(f"The script {script.name!r} of {script.source} is left out: {name!r} is taken.")
        else:
            named[name] = script
    return named
