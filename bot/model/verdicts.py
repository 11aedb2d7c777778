"""What a rule wants to be true."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bot.model.builds import State
from bot.model.effects import Effect


@dataclass(frozen=True)
class Need:
    """Something that a pull request lacks, in few enough words to share a status line."""

    what: str
    is_failure: bool = False


@dataclass(frozen=True)
class Notice:
    """A comment that is kept up to date. One that is `only_if_posted` replaces an earlier text or stays unsaid."""

    body: str
    only_if_posted: bool = False
    leads: bool = False  # comes before the pass's other comments


@dataclass(frozen=True)
class Check:
    job_id: int
    name: str
    sha: str
    state: State
    title: str
    summary: str
    url: str | None
    is_advisory: bool = False


@dataclass(frozen=True)
class Verdict:
    needs: tuple[Need, ...] = ()
    labels: Mapping[str, bool] = field(default_factory=dict)
    notices: Mapping[str, Notice] = field(default_factory=dict)
    checks: tuple[Check, ...] = ()
    effects: Mapping[str, Effect] = field(default_factory=dict)  # a write happens once for each key

    def __or__(self, other: "Verdict") -> "Verdict":
        return Verdict(
            needs=self.needs + other.needs,
            labels={**self.labels, **other.labels},
            notices={**self.notices, **other.notices},
            checks=self.checks + other.checks,
            effects={**self.effects, **other.effects},
        )
