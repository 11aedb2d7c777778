"""Sends the logs of Pacegate, gunicorn and the libraries to stderr, as JSON lines or text, with secrets redacted."""

import logging
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, TextIO, cast

import structlog
from structlog.typing import Processor

from pacegate_bot.settings.redaction import Redactor


class _BestEffortStream:
    """A stream that drops a line when the write fails, so that a full disk does not kill the thread that logs."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, line: str) -> None:
        with suppress(OSError):
            self._stream.write(line)  # a single write, so that lines of different processes do not interleave
            self._stream.flush()

    def flush(self) -> None:
        pass


def start(level: int, *, as_json: bool, secrets: Iterable[str]) -> None:
    redactor = Redactor(secrets)
    renderer: Processor = (
        structlog.processors.JSONRenderer() if as_json else structlog.dev.ConsoleRenderer(colors=sys.stderr.isatty())
    )
    steps: list[Processor] = [
        structlog.processors.format_exc_info,  # as plain text, since the renderer would show local variables
        lambda _logger, _level, line: redactor.fields(line),
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        renderer,
    ]
    structlog.configure(
        processors=steps,
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(cast(TextIO, _BestEffortStream(sys.stderr))),
    )
    _capture_library_logs(steps)
    sys.excepthook = _log_crash
    threading.excepthook = lambda crash: _log_crash(crash.exc_type, crash.exc_value, crash.exc_traceback)


def _capture_library_logs(steps: list[Processor]) -> None:
    formatter = structlog.stdlib.ProcessorFormatter
    handler = logging.StreamHandler()
    handler.setFormatter(
        formatter(
            foreign_pre_chain=[structlog.stdlib.add_logger_name], processors=[formatter.remove_processors_meta, *steps]
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # logging would print an unformattable record without redaction


def _log_crash(*exc_info: Any) -> None:
    if exc_info[0] not in (SystemExit, KeyboardInterrupt):
        structlog.get_logger().critical("an unexpected error", exc_info=exc_info)
