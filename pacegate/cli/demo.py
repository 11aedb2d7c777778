"""`pacegate demo`: runs the scripted demo of `playground/demo.py`."""

import importlib.util
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from pacegate.cli.common import fail, unwind_on_stop_signal


def demo(
    serve: Annotated[bool, typer.Option("--serve", help="Keep running, so that you can try it in a browser.")] = False,
    skip_story: Annotated[bool, typer.Option("--skip-story", help="Like --serve, without the scripted part.")] = False,
    cpu: Annotated[bool, typer.Option("--cpu", help="Use the CPU even if there is a GPU.")] = False,
) -> None:
    """Follow a pull request from opening to merge, with the real service and runner and a stand-in GitHub."""
    if importlib.util.find_spec("torch") is None:
        fail("The demo trains a small network, so it needs Pacegate's 'torch' extra: pip install '.[torch]'")

    from rich.console import Console

    from pacegate.playground.demo import DemoFailed, play
    from pacegate.playground.processes import ChildFailed
    from pacegate_runner.workspace.process import JobProblem

    unwind_on_stop_signal()
    console = Console(highlight=False)
    console.width = min(console.width, 110) if console.is_terminal else 110
    try:
        with TemporaryDirectory(prefix="pacegate-demo-") as folder:
            play(console, Path(folder), serves=serve or skip_story, plays_story=not skip_story, tries_gpu=not cpu)
    except (DemoFailed, ChildFailed, JobProblem, subprocess.CalledProcessError) as error:
        fail(error, status=1)
