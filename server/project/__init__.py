"""A project: where it is, its settings, and the scripts that they expose. Nothing here runs a program."""

from .discovery import load_project
from .live import LiveProject
from .project import Project
from .root import ProjectOptions, find_root
from .script import Script
from .settings import Settings

__all__ = ["LiveProject", "Project", "ProjectOptions", "Script", "Settings", "find_root", "load_project"]
