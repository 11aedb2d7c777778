"""`pacegate cla`: imports and exports the signers of a contributor license agreement."""

import sys
from collections import defaultdict
from pathlib import Path
from typing import Annotated

import typer

from pacegate.cli.common import fail
from pacegate.cli.preparation import service_database

app = typer.Typer(help="Import and export CLA signers as CSV. Needs the service's database.", no_args_is_help=True)

Owner = Annotated[str, typer.Option(help="The organisation or user whose repositories the signatures cover.")]


def _owner(name: str) -> str:
    if "/" in name:
        fail(f"--owner: signatures apply to all of an owner's repositories, so give only {name.partition('/')[0]}")
    return name.lower()


@app.command("import")
def import_signers(
    file: Annotated[Path, typer.Argument(help="A CSV file with a row of headings.")],
    owner: Owner,
    url: Annotated[str | None, typer.Option(help="The config's cla.url, for rows that have none.")] = None,
    version: Annotated[str, typer.Option(help="The version that was signed, for rows that have none.")] = "1",
    day_first: Annotated[bool | None, typer.Option("--day-first/--month-first", help="How to read 03/04/2024.")] = None,
) -> None:
    """Add the signers in FILE. If any row is invalid, none is added. Existing signatures are kept."""
    from pacegate.signer_lists import SignerList
    from pacegate_bot.model.clock import system_clock
    from pacegate_bot.model.problems import InvalidFile
    from pacegate_bot.store.signers import Signers
    from pacegate_runner.formats.files import text_of_file
    from pacegate_runner.formats.metric import UnreadableResult

    defaults = {"version": version, "source": file.name} | ({"url": url} if url else {})
    try:
        found = SignerList(str(file), text_of_file(file), defaults, day_first=day_first)
    except InvalidFile as error:
        fail("\n".join([*map(str, error.problems), "Nothing was imported."]), 1)
    except OSError as error:
        fail(f"{file}: {error.strerror}")
    except UnreadableResult as error:
        fail(f"{file}: {str(error).partition('. ')[0]}")
    by_agreement = defaultdict(list)
    for text, signer in found.signed:
        by_agreement[text, signer.version].append(signer)
    with service_database() as database:
        for (text, signed), signers in by_agreement.items():
            new = Signers(database, system_clock).add(_owner(owner), text, signers)
            typer.echo(f"Version {signed} of {text}: {new:,} new, {len(signers) - new:,} already on record.")
    if not found.signed:
        typer.echo("The file lists no signer.")
    if found.revoked:
        typer.echo(f"Skipped as revoked: {found.revoked:,}.")
    if found.unread_columns:
        typer.echo(f"Columns that were not read: {', '.join(map(repr, found.unread_columns))}.")


@app.command()
def export(owner: Owner) -> None:
    """Print an owner's signatures as CSV, for all agreements and versions."""
    from pacegate.signer_lists import as_csv
    from pacegate_bot.model.clock import system_clock
    from pacegate_bot.store.signers import Signers

    with service_database() as database:
        text = as_csv(Signers(database, system_clock).of(_owner(owner)))
    sys.stdout.buffer.write(text.encode("utf-8-sig"))  # Excel needs the byte order mark to read UTF-8
