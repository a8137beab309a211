"""Where the real programs are that scripts/test installs."""

from pathlib import Path

NODE_MODULES = Path(__file__).parent.parent / "toolchain" / "node_modules"
NODE_BIN = NODE_MODULES / ".bin"
