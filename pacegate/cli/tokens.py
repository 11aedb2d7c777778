"""`pacegate token`: creates, scopes, lists and revokes the tokens with which runners authenticate."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from pacegate.cli.common import fail, parsed
from pacegate.cli.preparation import service_database

if TYPE_CHECKING:
    from pacegate_bot.store.runners import RunnerStore

app = typer.Typer(help="Manage runner tokens. Needs access to the service's database.", no_args_is_help=True)

Patterns = Annotated[
    list[str] | None,
    typer.Option("--repository", metavar="PATTERN", help="Serve only these, as acme or 'acme/ml-*'. Repeatable."),
]


def _read(patterns: list[str] | None) -> list[str]:
    from pacegate_bot.model.scopes import read_patterns

    return list(parsed("--repository", lambda text: read_patterns([text]), ",".join(patterns))) if patterns else []


def _in_words(patterns: Sequence[str]) -> str:
    return ", ".join(patterns) or "all repositories"


@contextmanager
def _runner_store() -> Iterator["RunnerStore"]:
    from pacegate_bot.model.clock import system_clock
    from pacegate_bot.store.runners import RunnerStore

    with service_database() as database:
        yield RunnerStore(database, system_clock)


@app.command()
def create(name: str, patterns: Patterns = None) -> None:
    """Print a new token. It is shown only this once; any number of runners may share it."""
    repositories = _read(patterns)
    with _runner_store() as store:
        typer.echo(store.create_token(name, repositories))


@app.command()
def scope(
    name: str,
    patterns: Patterns = None,
    everything: Annotated[bool, typer.Option("--all", help="Serve every repository.")] = False,
) -> None:
    """Replace the list of repositories whose jobs this token's runners get."""
    if everything == bool(patterns):
        fail("Give either --repository PATTERN or --all.")
    repositories = _read(patterns)
    with _runner_store() as store:
        store.scope_token(name, repositories)
    typer.echo(f"{name} serves {_in_words(repositories)}.")


@app.command("list")
def list_tokens() -> None:
    """List the tokens by name."""
    with _runner_store() as store:
        for token in store.tokens():
            state = f"revoked {token.revoked_at:%Y-%m-%d}" if token.revoked_at else "valid"
            typer.echo(f"{token.name}\tcreated {token.created_at:%Y-%m-%d}\t{state}\t{_in_words(token.repositories)}")


@app.command()
def revoke(name: str) -> None:
    """Refuse this token from now on, and give its runners' jobs to others."""
    with _runner_store() as store:
        store.revoke_token(name)
    typer.echo(f"Revoked {name}.")
