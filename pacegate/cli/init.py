"""`pacegate init` and `pacegate schema`: write a repository's first files, and the config's JSON Schema."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from pacegate.cli.common import explained, fail


def init(
    directory: Annotated[
        Path, typer.Argument(metavar="[DIR]", exists=True, file_okay=False, help="The repository.")
    ] = Path(),
    approver: Annotated[
        list[str] | None, typer.Option(metavar="LOGIN", help="An approver. Repeatable. Default: git's main authors.")
    ] = None,
) -> None:
    """Write a starter OWNERS file and config, based on the repository's files and history. Never overwrites."""
    from pacegate.policy_files import read_folder
    from pacegate.starter.files import draft, needs_owners
    from pacegate.starter.people import LOGIN, find_people
    from pacegate.starter.project import Project
    from pacegate_bot.owners.files import OWNERS

    if not (directory / ".git").exists():
        for top in (each for each in directory.resolve().parents if (each / ".git").exists()):
            typer.echo(f"warning: this is inside the repository {top}, whose config belongs at its root", err=True)
    with explained(OSError):
        folder, people = read_folder(directory), find_people(directory)
        project, owners, given = Project(directory, folder.paths), folder.policy.owners, " ".join(approver or ())
        if not given and needs_owners(project, owners) and sys.stdin.isatty() and sys.stdout.isatty():
            given = typer.prompt("Who may approve? GitHub logins", default=" ".join(people.approvers))
        approvers = [each.removeprefix("@").lower() for each in given.replace(",", " ").split()]
        for name in approvers:
            if not all(map(LOGIN.fullmatch, name.split("/", 1))):
                fail(f"--approver: expected a GitHub login or org/team, found {name!r}")
        starter = draft(project, people, owners, list(dict.fromkeys(approvers)) or people.approvers)
        written = [path for path, (text, why) in starter.files.items() if _write_new(directory, path, text, why)]
    if approvers and OWNERS not in written:
        typer.echo(f"warning: the owners file exists, so add {', '.join(approvers)} to it yourself", err=True)
    for note in starter.notes:
        typer.echo(note)
    typer.echo("\nNext: read them, and commit them to the default branch." if written else "Nothing was written.")


def _write_new(root: Path, path: str, text: str, summary: str) -> bool:
    (root / path).parent.mkdir(exist_ok=True)
    try:
        with (root / path).open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        typer.echo(f"Kept  {path}")
        return False
    typer.echo(f"Wrote {path:<30}{summary}")
    return True


def schema() -> None:
    """Print the config's JSON Schema, for editors."""
    from pacegate_bot.settings.json_schema import config_schema

    typer.echo(config_schema(), nl=False)
