"""pacegate check."""

from pathlib import Path
from typing import Annotated

import typer


def check(
    directory: Annotated[
        Path, typer.Argument(metavar="[DIR]", exists=True, file_okay=False, help="The repository.")
    ] = Path(),
) -> None:
    """Validate the config and the OWNERS files. Exits 1 on any error."""
    from bot.rules.policy import is_policy_file, read_policy
    from bot.settings.config import CONFIG_PATHS
    from bot.settings.document import SIZE_LIMIT
    from pacegate.cli.common import explained
    from pacegate.working_tree import paths_in
    from runners.figures import counted

    files = {}
    with explained(OSError):
        for path in filter(is_policy_file, paths_in(directory)):
            if not (directory / path).is_symlink():
                with (directory / path).open("rb") as file:
                    files[path] = file.read(SIZE_LIMIT + 1)
            elif path in CONFIG_PATHS:
                files[path] = bytes((directory / path).readlink())
            else:
                typer.echo(f"{path}:1: warning: a symbolic link is not followed, so this file grants nothing")
    policy = read_policy(files)
    errors = sorted([*policy.config_problems, *(each for found in policy.owners.broken.values() for each in found)])
    for warning in sorted(each for file in policy.owners.files.values() for each in file.warnings):
        typer.echo(f"{warning.path}:{warning.line}: warning: {warning.message}")
    for error in errors:
        typer.echo(error)
    if errors:
        raise typer.Exit(1)
    typer.echo(
        f"No errors in {counted(len(files), 'file')}." if files else f"{directory} has no OWNERS file or config."
    )
