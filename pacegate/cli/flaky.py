"""pacegate flaky."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from pacegate.cli.common import explained, fail
from pacegate.cli.service import prepare


def flaky(
    repository: Annotated[str, typer.Argument(metavar="OWNER/NAME")],
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each test.")] = False,
) -> None:
    """Rank the tests that have both failed and passed on one commit in the last 30 days."""
    from bot.store import flakes
    from bot.store.database import Database, StoreError

    with explained(StoreError):
        ranking = flakes.ranking(Database(prepare(migrates=False, needs_github=False).database), repository)
    if ranking is None:
        fail(f"The service knows no repository {repository}.")
    for each in ranking:
        evidence = f"failed in build {each.failed_in}, passed in build {each.passed_in}"
        typer.echo(json.dumps(asdict(each)) if as_json else f"{each.count}\t{each.job}\t{each.test!r}\t{evidence}")
