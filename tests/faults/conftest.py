import errno
import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from support.sandbox import JOBKEEP

NOBODY = 65534


class SmallDisk:
    """A tmpfs that only processes started with `command` see, in a user and mount namespace of their own."""

    def __init__(self, holder, folder, project):
        self._enter = "nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"
        self._folder = folder
        self.command = *self._enter, JOBKEEP, "--cwd", str(project)
        self.path = Path(f"/proc/{holder.pid}/root{folder}")

    def fill(self):
        with open(self.path / "filler", "ab", buffering=0) as filler, pytest.raises(OSError) as full:
            while True:
                filler.write(bytes(4096))
        assert full.value.errno == errno.ENOSPC

    def make_room(self):
        (self.path / "filler").unlink()

    def make_read_only(self):
        subprocess.run([*self._enter, "mount", "-o", "remount,bind,ro", self._folder], check=True)


@pytest.fixture
def disk(sandbox, tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()
    if not shutil.which("unshare"):
        pytest.skip("this system has no mount namespaces")
    mount = 'mount -t tmpfs -o size=8m,mode=700 tmpfs "$0" && echo mounted && read line'
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(["unshare", "-Urm", "sh", "-c", mount, folder], text=True, **pipes) as holder:
        if not holder.stdout.readline():
            pytest.skip(f"this system lets us mount no tmpfs: {holder.stderr.read()}")
        sandbox.env["JOBKEEP_STATE_DIR"] = str(folder / "state")
        yield SmallDisk(holder, folder, sandbox.project)


@pytest.fixture
def unprivileged(sandbox, tmp_path):
    """The command for a server that permissions and the limit on processes apply to, as they do not to root."""
    if os.geteuid():
        yield (JOBKEEP,)
    else:
        for folder in (tmp_path, sandbox.project, sandbox.home):
            os.chown(folder, NOBODY, NOBODY)
        # It may still read everything, as Python and the scratch folder can be below folders of root's.
        may_read = [f"--{kind}-caps=+dac_read_search" for kind in ("inh", "ambient")]
        may_read.append("--securebits=+no_setuid_fixup")
        command = "setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", *may_read
        if not shutil.which("setpriv") or subprocess.run([*command, "true"]).returncode:
            pytest.skip("root cannot become an ordinary user here")
        yield *command, JOBKEEP
    for folder in (sandbox.state, sandbox.state / "jobs"):
        with suppress(FileNotFoundError):
            folder.chmod(0o700)
