"""`pacegate owners who` and `pacegate owners audit`: queries on a checkout's OWNERS files."""

import json
import os
import posixpath
from pathlib import Path
from typing import Annotated

import typer

from pacegate.cli.check import Defaults
from pacegate.cli.common import explained, fail

app = typer.Typer(help="Query and audit the OWNERS files.", no_args_is_help=True)

Root = Annotated[Path, typer.Option(metavar="DIR", exists=True, file_okay=False, help="The repository.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@app.command()
def who(
    paths: Annotated[list[str], typer.Argument(metavar="PATH…", help="Relative to the root; need not exist.")],
    root: Root = Path(),
    as_json: AsJson = False,
    defaults: Defaults = None,
) -> None:
    """Show who can approve and review each path, and why. Exits 1 if that depends on an invalid OWNERS file."""
    from pacegate.policy_files import read_folder
    from pacegate_bot.owners.explain import explanation, rights

    with explained(OSError):
        tree = read_folder(root, defaults).policy.owners
    found = {path: rights(tree, _inside(root, path)) for path in paths}
    if as_json:
        typer.echo(json.dumps({path: each.as_json() for path, each in found.items()}))
    else:
        typer.echo("\n\n".join(explanation(tree, path, each) for path, each in found.items()))
    if broken := sorted({each.broken_by for each in found.values() if each.broken_by}):
        fail("\n".join(str(problem) for path in broken for problem in tree.broken[path]), status=1)


def _inside(root: Path, path: str) -> str:
    relative = os.path.relpath(path, root.absolute()) if posixpath.isabs(path) else posixpath.normpath(path)
    if relative.partition("/")[0] == "..":
        fail(f"{path} is outside {root.absolute()}; give paths from the repository's root, or another --root")
    return relative


@app.command()
def audit(
    root: Root = Path(),
    as_json: AsJson = False,
    collaborators: Annotated[
        Path | None,
        typer.Option(metavar="FILE", exists=True, dir_okay=False, help="Logins with access, one per line."),
    ] = None,
    defaults: Defaults = None,
) -> None:
    """Find unowned paths, undefined aliases and single points of failure. Exits 1 if there are any."""
    from pacegate.policy_files import read_folder
    from pacegate_bot.model.problems import InvalidFile
    from pacegate_bot.owners.weak_spots import find_weak_spots
    from pacegate_bot.settings.values import login
    from pacegate_bot.settings.yaml_loader import decode

    with explained(OSError, InvalidFile):
        folder = read_folder(root, defaults)
        listed = decode(str(collaborators), collaborators.read_bytes()) if collaborators else None
    logins = None if listed is None else {login(word.strip("\"'")) for word in listed.replace(",", " ").split()}
    findings = find_weak_spots(folder.policy.owners, folder.paths, logins)
    if as_json:
        typer.echo(json.dumps([{"kind": kind, **vars(problem)} for kind, problem in findings]))
    else:
        lines = (f"{each.path}:{each.line}: {kind}: {each.message}" for kind, each in findings)
        typer.echo("\n".join(lines) or "Nothing found.")
    raise typer.Exit(1 if findings else 0)
