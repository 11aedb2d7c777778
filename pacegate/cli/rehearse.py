"""`pacegate rehearse`: plays rehearsal scripts against the stand-in GitHub."""

import json
import logging
import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from pacegate.cli.common import explained, start_logging, unwind_on_stop_signal
from pacegate.cli.runner import Python

if TYPE_CHECKING:
    from pacegate.playground.github.bare import Entry
    from pacegate.playground.rehearsal import Played
    from pacegate.playground.world import World


def rehearse(
    files: Annotated[list[Path], typer.Argument(metavar="FILE…", exists=True, dir_okay=False, help="YAML scripts.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each step.")] = False,
    repo: Annotated[
        Path | None, typer.Option(metavar="DIR", exists=True, file_okay=False, help="Start from this folder's files.")
    ] = None,
    python: Python = None,
) -> None:
    """Play scripted conversations against a stand-in GitHub. Exits 1 on a missed expectation, 2 on a bad script."""
    from rich.console import Console

    from pacegate.playground.harness import open_harness
    from pacegate.playground.rehearsal import Rehearsal, setup_of
    from pacegate.playground.script import Script
    from pacegate.playground.transcript import Transcript
    from pacegate_bot.model.problems import InvalidFile
    from pacegate_bot.settings.schema import load
    from pacegate_runner.workspace.process import JobProblem

    start_logging(logging.WARNING, "text")
    unwind_on_stop_signal()
    with explained(InvalidFile, OSError):
        scripts = [(file, load(Script, str(file), file.read_bytes())) for file in files]
        starting_files = _entries(repo) if repo else {}
        tag = _nearest_tag(repo) if repo else None
    console, missed = Console(highlight=False, quiet=as_json), 0
    for file, script in scripts:
        console.rule(str(file).replace("[", r"\["))
        with (
            explained(JobProblem),
            TemporaryDirectory(prefix="pacegate-rehearsal-") as folder,
            open_harness(setup_of(script, starting_files), Path(folder)) as harness,
        ):
            harness.python = python
            if tag:
                _tag_first_commit(harness.world, tag)
            transcript = Transcript(console, harness.world.bot)
            for played in Rehearsal(harness).play(script, has_other_files=repo is not None):
                if as_json:
                    typer.echo(json.dumps(_record(file, played)))
                else:
                    transcript.step(played)
                if played.refusal:
                    typer.echo(f"{file}: step {played.number}: GitHub refuses: {played.refusal}", err=True)
                for miss in played.misses:
                    typer.echo(f"{file}: step {played.number}: expectation missed: {miss}", err=True)
                missed += len(played.misses)
    raise typer.Exit(1 if missed else 0)


def _entries(root: Path) -> dict[str, "Entry"]:
    from pacegate.playground.github.bare import Entry
    from pacegate.working_tree import paths_in

    def entry(path: Path) -> Entry:
        if path.is_symlink():
            return Entry("120000", bytes(path.readlink()))
        return Entry("100755" if os.access(path, os.X_OK) else "100644", path.read_bytes())

    return {name: entry(root / name) for name in paths_in(root)}


def _nearest_tag(root: Path) -> str | None:
    """Return the tag from which tools such as setuptools-scm would derive the project's version."""
    describe = ["git", "describe", "--tags", "--abbrev=0", "--match=*[0-9]*"]
    return os.fsdecode(subprocess.run(describe, cwd=root, capture_output=True).stdout).strip() or None


def _tag_first_commit(world: "World", tag: str) -> None:
    from pacegate_runner.git import Git

    folder = world.hub.directory / f"{world.repository.full_name}.git"
    identity = {"safe.bareRepository": "all", "user.name": "Pacegate", "user.email": "pacegate@localhost"}
    Git(folder, identity)("tag", "--message=A release", "--", tag, world.repository.branches["main"])


def _record(file: Path, played: "Played") -> dict[str, object]:
    from pacegate.playground.rehearsal import annotations_on, status_on

    conversation = played.conversation
    issue, status = (conversation.issue, status_on(conversation)) if conversation else (None, None)
    return {
        "file": str(file),
        "step": played.number,
        "labels": sorted(label.name for label in issue.labels) if issue else [],
        "state": issue and issue.state,
        "annotations": [each | {"check": name} for name, each in annotations_on(conversation)] if conversation else [],
        "comments": [
            {"author": each.author and each.author.login, "body": each.body}
            for each in (issue.comments if issue else ())
        ],
        "status": status and {"state": status.state, "description": status.description},
        "opened_by_bot": [
            {"number": each.issue.number, "title": each.issue.title, "body": each.issue.body, "state": each.issue.state}
            for each in played.opened_by_bot
        ],
    }
