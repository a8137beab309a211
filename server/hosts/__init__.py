"""Adds jobkeep to the configuration of an MCP host."""

from .setup import Installed, entry_text, install
from .table import HOSTS

__all__ = ["HOSTS", "Installed", "entry_text", "install"]
