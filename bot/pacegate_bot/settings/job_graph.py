"""Expands each job's `matrix` into one job per device, and validates the dependencies in `needs`."""

from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

from pacegate_bot.settings.jobs import JobConfig
from pacegate_bot.settings.schema import nearest


def family_of(name: str) -> str:
    """Returns a job's name without its matrix device: `resnet50` for `resnet50/H100`."""
    return name.partition("/")[0]


def expanded(jobs: Mapping[str, JobConfig]) -> dict[str, JobConfig]:
    def needed(name: str, device: str | None) -> list[str]:
        """Resolves a name in `needs`. For a matrix, that is the job for the same device, or else all its jobs."""
        matrix = jobs[name].matrix if name in jobs else ()
        return [f"{name}/{each}" for each in ([device] if device in matrix else matrix)] or [name]

    def variant(job: JobConfig, device: str | None) -> JobConfig:
        needs = tuple(dict.fromkeys(each for name in job.needs for each in needed(name, device)))
        runs_on = (*job.runs_on, device) if device else job.runs_on
        return job.model_copy(update={"needs": needs, "runs_on": runs_on, "matrix": ()})

    return {
        f"{name}/{device}" if device else name: variant(job, device)
        for name, job in jobs.items()
        for device in job.matrix or (None,)
    }


def on_branch(jobs: Mapping[str, JobConfig], branch: str) -> dict[str, JobConfig]:
    return {name: job for name, job in jobs.items() if job.is_for_branch(branch)}


def faults_in_needs(jobs: Mapping[str, JobConfig]) -> Iterator[tuple[str, str]]:
    """Yields a job's name and an error message for each unknown dependency, and for a cycle."""
    every = expanded(jobs)
    for name, job in jobs.items():
        for need in (each for each in job.needs if each not in jobs and each not in every):
            hint = f"; did you mean '{match}'?" if (match := nearest(need, [*jobs, *every])) else ""
            yield name, f"there is no job '{need}'{hint}"
    try:
        TopologicalSorter({name: job.needs for name, job in every.items()}).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        yield family_of(cycle[0]), f"these jobs wait for each other: {' → '.join(cycle)}"
