"""What the subcommands share: how they fail, log and stop."""

import logging
import signal
import sys
from collections.abc import Callable, Iterator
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
    """These errors carry a message for people, and need no traceback."""
    try:
        yield
    except kinds as error:
        fail(error)


def start_logging(level: int = logging.INFO) -> None:
    import structlog

    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            # The default traceback shows local variables, and with them tokens.
            structlog.dev.ConsoleRenderer(
                colors=sys.stderr.isatty(), exception_formatter=structlog.dev.plain_traceback
            ),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )


def on_stop_signal(stop: Callable[[], object]) -> None:
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda *_: stop())


def unwind_on_stop_signal() -> None:
    """So that `with` blocks end their processes and remove their folders."""
    on_stop_signal(lambda: sys.exit(130))
