"""The five development tools: which of them a project uses, and what they run."""

from .node import nextjs_build, run_e2e_tests, typecheck
from .sql import execute_sql_as_role
from .usage import NAMES, used_by

__all__ = ["NAMES", "execute_sql_as_role", "nextjs_build", "run_e2e_tests", "typecheck", "used_by"]
