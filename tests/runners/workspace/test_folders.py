"""Deleting what a job has left in its folder."""

import os
import subprocess
import sys

import pytest

# Root may delete anything, so the script becomes another user.
REMOVES_A_LINK = """
import os, pathlib, tempfile
from pacegate_runner.workspace.folders import remove
if not os.getuid():
    os.setuid(65534)
with tempfile.TemporaryDirectory(dir="/tmp") as folder:
    outside, side = pathlib.Path(folder, "outside"), pathlib.Path(folder, "side")
    outside.touch(0o400)
    side.mkdir()
    (side / "link").symlink_to(outside)
    side.chmod(0o555)
    remove(side / "link")
    print(oct(outside.stat().st_mode & 0o777))
    side.chmod(0o755)
"""


@pytest.mark.long
def test_a_link_that_cannot_be_removed_is_not_followed():
    output = subprocess.check_output([sys.executable, "-c", REMOVES_A_LINK], env={**os.environ, "PATH": os.defpath})
    assert output.split() == [b"0o400"]
