"""`pacegate judge`: applies the gate's statistical test to saved samples."""

import json
from pathlib import Path
from typing import Annotated

import typer

from pacegate.cli.common import parsed


def judge(
    files: Annotated[list[Path], typer.Argument(metavar="FILE…", help="CSV: metric,better,pair,turn,side,value.")],
    tolerance: Annotated[
        str | None,
        typer.Option(metavar="PERCENT", help="The slowdown that is allowed. By default the file's own, or 2%."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each file.")] = False,
) -> None:
    """Judge saved samples, with the settings of the job that saved them. Exits 1 if one fails, 2 if unreadable."""
    from pacegate.local.summary import metric_record
    from pacegate_bot.messages.build.metric_rows import importance
    from pacegate_bot.messages.build.quantities import change_with_interval
    from pacegate_bot.settings.values import percentage
    from pacegate_runner.figures import counted, figure
    from pacegate_runner.formats.files import text_of_file
    from pacegate_runner.formats.metric import UnreadableResult
    from pacegate_runner.protocol import Finding
    from pacegate_runner.verdict.samples_csv import read_samples
    from pacegate_runner.verdict.saved import judge_saved

    allowed, status = None if tolerance is None else parsed("--tolerance", percentage, tolerance), 0
    for file in files:
        try:
            verdict, pairs, metrics = judge_saved(read_samples(str(file), text_of_file(file)), allowed)
        except (UnreadableResult, OSError) as error:
            typer.echo(error if str(file) in str(error) else f"{file}: {error}", err=True)
            status = 2
            continue
        status = max(status, int(verdict is Finding.FAIL))
        if as_json:
            records = [metric_record(metric) for metric in metrics]
            typer.echo(json.dumps({"file": str(file), "verdict": verdict, "pairs": pairs, "metrics": records}))
            continue
        typer.echo(f"{file}: {verdict} after {counted(pairs, 'pair')}")
        for metric in sorted(metrics, key=importance):
            missed = (
                f"  misses its threshold of {figure(metric.threshold.value)}"
                if metric.threshold and not metric.threshold.met
                else ""
            )
            finding = metric_record(metric)["verdict"] or ("not compared" if metric.gated else "not judged")
            typer.echo(f"  {finding:12}  {metric.name}  {change_with_interval(metric)}{missed}")
    raise typer.Exit(status)
