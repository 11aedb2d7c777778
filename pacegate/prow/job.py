"""`Job`: one Prow job, and the config keys that have been derived from it so far."""

import re
from dataclasses import dataclass, field
from itertools import chain, count
from typing import Any

from pydantic import TypeAdapter, ValidationError

from pacegate.prow.draft import Draft
from pacegate.prow.node import Node
from pacegate_bot.settings.jobs import JobConfig, JobName

_NAME = TypeAdapter(JobName)
_DEFAULT_JOB = JobConfig(run="true")
_LONGEST_STEM = 48  # leaves room for a suffix


@dataclass
class Job:
    draft: Draft
    node: Node
    kind: str  # presubmit or postsubmit
    what: dict[str, Any] = field(default_factory=dict)  # the keys that say what runs, and where
    when: dict[str, Any] = field(default_factory=dict)  # the keys that say when it runs
    name: str | None = None  # its name in the config; None until it is added

    @property
    def title(self) -> str:
        return f"{self.kind} {self.node['name'].text()}"

    @property
    def context(self) -> str:
        """The name of the status that Prow posts for it."""
        return self.node["context"].text() or self.node["name"].text()

    @property
    def repository(self) -> str:
        """ORG/NAME, in the letter case of Prow's file."""
        return str(self.node.place[1]) if len(self.node.place) > 2 else self.draft.target.name

    @property
    def is_decorated(self) -> bool:
        switch = self.node["decorate"] or next(iter(self.draft.files.sections("decorate_all_jobs")), None)
        return switch is not None and switch.flag()

    def accepts(self, source: Node, key: str, value: Any) -> bool:
        """Whether the config accepts the value. If not, it is listed, and the job is imported without it."""
        try:
            JobConfig.model_validate({"run": _DEFAULT_JOB.run, key: value})
        except ValidationError as error:
            cause = error.errors()[0]["msg"].removeprefix("Value error, ")
            self.skip(source, f"Pacegate rejects this for {key} ({cause}); adjust it and add it")
            return False
        return True

    def put(self, source: Node, key: str, value: Any) -> None:
        """Set a key, unless the value is the default."""
        if (
            self.accepts(source, key, value)
            and JobConfig.model_validate({"run": _DEFAULT_JOB.run, key: value}) != _DEFAULT_JOB
        ):
            self.what[key] = value

    def skip(self, source: Node, message: str) -> None:
        self.draft.skip(source, f"{self.title}: {message}")

    def warn(self, source: Node, message: str) -> None:
        self.draft.warn(source, f"{self.title}: {message}")

    def add_to_config(self) -> None:
        name = self._free_name()
        if self.draft.put(self.node, ("jobs", name), self.what | self.when):
            self.name = name
            if name != self.node["name"].text():
                self.warn(self.node, f"its name is taken, reserved or not valid here, so it is called {name}")

    def _free_name(self) -> str:
        own = self.node["name"].text()
        stem = re.sub(r"[^\w.-]+", "-", own, flags=re.ASCII).strip(".-")[:_LONGEST_STEM] or "job"
        names = chain([own, stem, f"{stem}-{self.kind}"], (f"{stem}-{self.kind}-{number}" for number in count(2)))
        taken = set(map(str.lower, self.draft.settings.get("jobs", ())))
        return next(name for name in names if name.lower() not in taken and _is_valid(name))


def _is_valid(name: str) -> bool:
    try:
        _NAME.validate_python(name)
    except ValidationError:
        return False
    return True
