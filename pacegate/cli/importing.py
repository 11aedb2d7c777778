"""`pacegate import prow`: converts Prow's configuration, using `pacegate/prow`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pacegate.cli.common import explained, fail

if TYPE_CHECKING:
    from pacegate.prow.draft import Draft

app = typer.Typer(help="Convert another bot's settings into a Pacegate config.", no_args_is_help=True)


@app.command()
def prow(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PATH]...", exists=True, help="Prow's files or folders. Default: this folder."),
    ] = None,
    repo: Annotated[
        str | None, typer.Option(metavar="ORG/NAME", help="The repository, or ORG for an organisation's defaults.")
    ] = None,
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="A new file to write the config to.")] = None,
    shadow: Annotated[bool, typer.Option("--shadow", help="Start the config with `mode: shadow`.")] = False,
) -> None:
    """Convert Prow's settings into a config, and list those that could not be carried over."""
    from pacegate.prow.files import NothingToImport, read_files
    from pacegate.prow.registry import convert
    from pacegate.prow.render import config_text, note_lines
    from pacegate.prow.scope import choose
    from pacegate_bot.model.problems import InvalidFile

    with explained(InvalidFile, NothingToImport, OSError):
        files = read_files(paths or [Path()])
        draft = convert(files, choose(files, repo))
        notes = note_lines(draft.not_carried, draft.changed)
        text = config_text(draft.target.name, draft.settings | ({"mode": "shadow"} if shadow else {}), notes)
        if output:
            _write_new(output, text)
        else:
            typer.echo(text.encode(), nl=False)  # a config is UTF-8, whatever the terminal is
    typer.echo("\n".join([*notes, *_next_steps(draft, output, shadow)]), err=True)


def _write_new(path: Path, text: str) -> None:

    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write(text.encode())
    except FileExistsError:
        fail(f"{path} exists already; remove it, or choose another --output.")


def _next_steps(draft: "Draft", output: Path | None, shadow: bool) -> list[str]:
    from pacegate_bot.settings.config import CONFIG_PATH

    target = draft.target
    home = f"{target.org}/.github" if target.is_org else target.name or "the repository"
    steps = [f"{f'Wrote {output}. ' if output else ''}Commit the config as {CONFIG_PATH} in {home}."]
    if not shadow:
        steps.append("To try it alongside Prow first, add `mode: shadow` to it, as --shadow does.")
    if target.repo and draft.plugins is not None:
        steps.append(f"It needs no defaults: if {target.org}/.github has a config too, add `inherit: false`.")
    if not draft.is_off("trigger") and not draft.settings.get("jobs"):
        steps.append("While Prow runs the jobs, add `ignore_commands: [/test, /retest, /ok-to-test]`.")
    return steps
