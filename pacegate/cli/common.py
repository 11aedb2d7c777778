"""Helpers that the subcommands share: error exits, logging and stop signals."""

import logging
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NoReturn, TypeVar

import typer

T = TypeVar("T")


def fail(message: object, status: int = 2) -> NoReturn:
    typer.echo(str(message), err=True)
    raise typer.Exit(status)


def parsed(flag: str, parse: Callable[[str], T], text: str) -> T:
    try:
        return parse(text)
    except ValueError as error:
        fail(f"{flag}: {error}")


@contextmanager
def explained(*kinds: type[Exception]) -> Iterator[None]:
    """Exit with status 2 on these exceptions, printing their message without a traceback."""
    try:
        yield
    except kinds as error:
        fail(error)


def start_logging(level: int = logging.INFO, log_format: str | None = None, secrets: Iterable[str] = ()) -> None:
    """Set up logging. The default format is text on a terminal, and JSON elsewhere."""
    from pacegate import log_lines

    chosen = log_format or os.environ.get("PACEGATE_LOG_FORMAT") or ("text" if sys.stderr.isatty() else "json")
    if chosen not in ("text", "json"):
        fail(f"PACEGATE_LOG_FORMAT: expected text or json, found {chosen!r}")
    log_lines.start(level, as_json=chosen == "json", secrets=secrets)


def on_stop_signal(stop: Callable[[], object]) -> None:
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda *_: stop())


def unwind_on_stop_signal() -> None:
    """Turn a stop signal into `SystemExit`, so that `with` blocks stop their processes and remove their folders."""
    on_stop_signal(lambda: sys.exit(130))
