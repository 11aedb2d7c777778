"""`pacegate compare` and `pacegate calibrate`: run the gate on a local repository."""

import json
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pacegate.cli.common import explained, fail, unwind_on_stop_signal
from pacegate.cli.runner import Python

if TYPE_CHECKING:
    from pacegate.local.comparison import LocalRun


def _job_option(metavar: str, explanation: str) -> Any:
    return typer.Option(metavar=metavar, help=explanation, rich_help_panel="Overrides of the job's config")


Command = Annotated[list[str] | None, typer.Argument(metavar="[-- COMMAND]", help="Runs in the checkout's root.")]
JobName = Annotated[str | None, typer.Option("--job", metavar="NAME", help="A benchmark job of the config.")]
Verbose = Annotated[bool, typer.Option("--verbose", help="Show the benchmark's own output.")]
Setup = Annotated[str | None, _job_option("COMMAND", "Runs once on each side, before measuring.")]
Tolerance = Annotated[str | None, _job_option("PERCENT", "The slowdown that is allowed. Default: 2%.")]
Budget = Annotated[str | None, _job_option("DURATION", "How long to measure. Default: 5m.")]
Results = Annotated[list[str] | None, _job_option("FILE", "Read this file, not the output. Repeatable.")]
Better = Annotated[str | None, _job_option("higher|lower", "Which is better, if the result does not say.")]
Pattern = Annotated[str | None, _job_option("REGEX", "Read the last match's group `value`, or its first group.")]
WallTime = Annotated[bool, typer.Option("--wall-time", help="Time the whole command.")]
Merge = Annotated[bool, typer.Option(help="Merge HEAD onto BASE first if they have diverged, as a build does.")]
Summary = Annotated[Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Append the report to this file.")]
Samples = Annotated[Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Save the samples as CSV.")]
Traces = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", file_okay=False, help="Save both sides' traces, if they differ, for Perfetto."),
]


def job_options(context: typer.Context) -> dict[str, Any]:
    """Return the job keys that the command line overrides. The commands declare these options for this function."""
    job, command, pattern = (context.params[name] for name in ("job", "command", "pattern"))
    keys = {name: context.params[name] for name in ("setup", "tolerance", "budget", "results", "better", "wall_time")}
    if job and command:
        fail("Give either --job or a command, not both.")
    if command:  # a single argument may be a whole shell command
        keys["benchmark"] = command[0] if len(command) == 1 else shlex.join(command)
    if pattern:
        keys["metrics"] = {"value": {"pattern": pattern, "better": keys["better"]}}
    return {key: value for key, value in keys.items() if value}


@contextmanager
def local_run(python: str | None, verbose: bool) -> Iterator["LocalRun"]:
    from rich.console import Console

    from pacegate.local.comparison import LocalRun
    from pacegate.local.repository import LocalRepository
    from pacegate_bot.model.problems import InvalidFile
    from pacegate_runner.git import GitError
    from pacegate_runner.workspace.folders import job_folder
    from pacegate_runner.workspace.process import JobProblem

    unwind_on_stop_signal()
    with explained(JobProblem, InvalidFile, GitError, OSError), job_folder(None) as folder:
        console = Console(stderr=True, highlight=False)
        yield LocalRun(LocalRepository(folder), folder, console, python, verbose)


def _show(markdown: str) -> None:
    from rich.console import Console
    from rich.markdown import Markdown

    from pacegate_bot.messages.markdown import unfolded

    if (console := Console()).is_terminal:
        console.print(Markdown(unfolded(markdown)))
    else:
        typer.echo(markdown)


def compare(
    context: typer.Context,
    base: Annotated[str, typer.Argument(metavar="BASE", help="A git ref.")],
    head: Annotated[str, typer.Argument(metavar="HEAD", help="A git ref, or . for the working tree.")],
    command: Command = None,
    job: JobName = None,
    merge: Merge = True,
    as_json: Annotated[bool, typer.Option("--json", help="Print the verdict as JSON.")] = False,
    markdown: Summary = None,
    samples: Samples = None,
    traces: Traces = None,
    python: Python = None,
    verbose: Verbose = False,
    setup: Setup = None,
    tolerance: Tolerance = None,
    budget: Budget = None,
    results: Results = None,
    better: Better = None,
    pattern: Pattern = None,
    wall_time: WallTime = False,
) -> None:
    """Run the gate on two git refs. Exits 0 on pass or inconclusive, 1 if it fails, 2 if it could not measure."""
    from pacegate.local.comparison import choose_job
    from pacegate.local.summary import comparison_markdown, comparison_record
    from pacegate_runner.verdict.samples_csv import write_samples

    options = job_options(context)
    if lost := next((file for file in (markdown, samples, traces) if file and not file.parent.is_dir()), None):
        fail(f"{lost} cannot be written, because there is no folder {lost.parent}")
    with local_run(python, verbose) as run:
        repository = run.repository
        before, after = repository.version(base), repository.version(head)
        spec = choose_job(repository, [before, after], job, options)
        merge = merge and repository.have_diverged(before, after)
        if before.sha == after.sha:
            run.console.out(f"{base} and {head} are the same commit, so this compares it with itself.")
        if merge and not (merge := repository.merge_cleanly(before, after)):
            run.console.out(f"{after.name} conflicts with {before.name}, so it is measured as it is, not merged.")
        done = run(spec, before, after, merge=merge)
        assert done.result is not None
        report = comparison_markdown(done, before.name, after.name)
        typer.echo(json.dumps(comparison_record(done.result))) if as_json else _show(report)
        if markdown:
            with markdown.open("a", encoding="utf-8") as file:
                file.write(report + "\n")
        if samples:
            samples.write_text(write_samples(done.result, done.spec.benchmark), encoding="utf-8")
        if traces:
            traces.mkdir(exist_ok=True)
            for name, content in run.traces.items():
                (traces / Path(name).name).write_bytes(content)
    raise typer.Exit(2 if done.result.error else 0 if done.result.passed else 1)


def calibrate(
    context: typer.Context,
    command: Command = None,
    job: JobName = None,
    ref: Annotated[str, typer.Option(help="A git ref, or . for the working tree.")] = ".",
    python: Python = None,
    verbose: Verbose = False,
    setup: Setup = None,
    tolerance: Tolerance = None,
    budget: Budget = None,
    results: Results = None,
    better: Better = None,
    pattern: Pattern = None,
    wall_time: WallTime = False,
) -> None:
    """Measure unchanged code against itself, to show its noise, the smallest detectable slowdown and thresholds."""
    from pacegate.local.comparison import choose_job
    from pacegate.local.summary import calibration_markdown, comparison_markdown

    options = job_options(context)
    with local_run(python, verbose) as run:
        version, run.uses_whole_budget = run.repository.version(ref), True
        done = run(choose_job(run.repository, [version], job, options | {"compare": True}), version, version)
    if done.result and done.result.problem:
        _show(comparison_markdown(done, version.name, version.name))
        raise typer.Exit(2)
    _show(calibration_markdown(done))
