"""`pacegate results`: shows the metrics that Pacegate reads from a file or a log."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from pacegate_runner.formats.metric import Hints, Metric, Reading

PATTERN_METRIC = "value"
_FILE_HELP = "A result file or folder, a log, or - for standard input."
_JSON_KEYS = ("name", "value", "unit", "better")


def results(
    file: Annotated[Path, typer.Argument(metavar="FILE", allow_dash=True, help=_FILE_HELP)],
    as_json: Annotated[bool, typer.Option("--json", help="Print a list of {name, value, unit, better}.")] = False,
    better: Annotated[
        str | None, typer.Option(metavar="higher|lower", help="Which is better, if the file does not say.")
    ] = None,
    pattern: Annotated[
        str | None, typer.Option(metavar="REGEX", help="Read the last match's group `value`, or its first group.")
    ] = None,
    unit: Annotated[str, typer.Option(metavar="U", help="The unit of the pattern's number.")] = "",
) -> None:
    """Show what Pacegate reads in a result file. Exits 2 if it cannot be read."""
    from pacegate.cli.common import explained, fail
    from pacegate_runner.formats.advice import UNKNOWN_FORMAT_FIX, why_no_metric
    from pacegate_runner.formats.metric import UnreadableResult
    from pacegate_runner.formats.reading import read_file, read_stream

    hints = _hints(better, pattern, unit)
    is_piped = str(file) == "-"
    place = "standard input" if is_piped else str(file)
    with explained(UnreadableResult):
        reading = read_stream(sys.stdin.buffer, place, hints) if is_piped else read_file(file, hints)
    if cause := why_no_metric(reading):
        fail(f"{place}: {cause}")
    if not reading.formats:
        fail(f"{place}: no metric found, in any known format. {UNKNOWN_FORMAT_FIX}")
    if as_json:
        typer.echo(json.dumps([{key: getattr(metric, key) for key in _JSON_KEYS} for metric in reading.metrics]))
    elif reading.metrics:
        typer.echo(_table(reading.metrics))
    else:
        typer.echo(f"{place} is {' and '.join(reading.formats)} output with no metrics in it.")
    for note in _notes(reading):
        typer.echo(note, err=as_json)


def _hints(better: str | None, expression: str | None, unit: str) -> "Hints":
    from pacegate_runner.formats.metric import Hints
    from pacegate_runner.protocol import Better, Pattern

    directions: dict[str | None, Better | None] = {"higher": "higher", "lower": "lower", None: None}
    if better not in directions:
        raise typer.BadParameter(f"{better!r} is neither higher nor lower", param_hint="--better")
    direction = directions[better]
    if expression is None:
        if unit:
            raise typer.BadParameter("it applies only to the number that --pattern reads", param_hint="--unit")
        return Hints(default_better=direction)
    return Hints(
        better={PATTERN_METRIC: direction}.get,
        default_better=direction,
        patterns=(Pattern(name=PATTERN_METRIC, expression=expression, unit=unit),),
    )


def _table(metrics: "tuple[Metric, ...]") -> str:
    """Format the metrics as a table. The name is last and never wrapped, so that it can be pasted into the config."""
    from pacegate_runner.figures import figure

    rows = [("Value", "Unit", "Better", "Metric")]
    rows += [(figure(metric.value), metric.unit, metric.better, metric.name) for metric in metrics]
    value_width, unit_width = (max(len(row[column]) for row in rows) for column in (0, 1))
    return "\n".join(
        f"{value:>{value_width}}  {unit:<{unit_width}}  {better:<6}  {name}" for value, unit, better, name in rows
    )


def _notes(reading: "Reading") -> list[str]:
    return [
        *(f"Failed: {name}: {reason}" for name, reason in reading.failed.items()),
        *(f"Skipped: {name}" for name in reading.skipped),
        *(f"Left out until the config gives it a `better:`: {name}" for name in reading.left_out),
    ]
