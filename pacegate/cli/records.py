"""`pacegate history` and `pacegate flaky`: print a repository's records from the service's database."""

import json
from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from pacegate.cli.common import fail
from pacegate.cli.preparation import service_database

if TYPE_CHECKING:
    from pacegate_bot.store.database import Database

Records = TypeVar("Records")
Repository = Annotated[str, typer.Argument(metavar="OWNER/NAME", help="The repository.")]
AsJsonLines = Annotated[bool, typer.Option("--json", help="Print each line as JSON.")]


def _read(records_of: Callable[["Database", str], Records | None], repository: str) -> Records:
    with service_database() as database:
        found = records_of(database, repository)
    return fail(f"The service has no record of the repository {repository}.") if found is None else found


def history(repository: Repository, as_json: AsJsonLines = False) -> None:
    """List the default branch's benchmark results by commit and device, from the service's database."""
    from pacegate_bot.store import builds
    from pacegate_runner.figures import figure

    found = _read(builds.history, repository)
    rows = [(build, job, metric) for build in found for job in build.jobs for metric in job.metrics]
    for build, job, metric in rows:
        if as_json:
            where = {"commit": build.head_sha, "at": build.created_at.isoformat(), "device": str(job.device)}
            what = {"job": job.name, "metric": metric.name, "value": metric.head, "unit": metric.unit}
            typer.echo(json.dumps(where | what | {"reference": build.base_sha, "change": metric.change}))
        else:
            cells = f"{build.created_at:%Y-%m-%d}", build.head_sha[:7], str(job.device), f"{job.name} {metric.name}"
            typer.echo("\t".join([*cells, f"{figure(metric.head)} {metric.unit}"]))


def flaky(repository: Repository, as_json: AsJsonLines = False) -> None:
    """Rank the tests that have both failed and passed on one commit in the last 30 days."""
    from pacegate_bot.store import flakes

    for each in _read(flakes.ranking, repository):
        evidence = f"failed in build {each.failed_in}, passed in build {each.passed_in}"
        typer.echo(json.dumps(asdict(each)) if as_json else f"{each.count}\t{each.job}\t{each.test!r}\t{evidence}")
