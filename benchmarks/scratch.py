"""A throwaway git repository, and `pacegate compare` run in it."""

import json
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pacegate.playground.processes import PACEGATE
from pacegate_runner.git import Git


def commit(folder: Path, files: Mapping[str, str], tag: str) -> str:
    git = Git(folder, {"user.name": "Benchmark", "user.email": "benchmark@localhost"})
    git("init", "--quiet")
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    git("add", "--all")
    git("commit", "--quiet", "--allow-empty", "--message", tag)
    git("tag", tag)
    return git("rev-parse", "HEAD")


def compare(folder: Path, head: str, seconds: float, command: str, *options: str) -> dict[str, Any]:
    options += "--json", "--budget", f"{seconds}s", "--python", sys.executable
    arguments = ["compare", "base", head, *options, "--", command]
    done = subprocess.run([*PACEGATE, *arguments], cwd=folder, capture_output=True, text=True)
    if done.returncode > 1:
        raise RuntimeError(done.stdout + done.stderr)
    verdict: dict[str, Any] = json.loads(done.stdout)
    return verdict
