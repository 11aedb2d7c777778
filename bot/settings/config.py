"""The repository's config, `.github/pacegate.yaml`."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from bot.model.problems import InvalidFile, Problem
from bot.settings.document import Place
from bot.settings.history import HistoryConfig
from bot.settings.jobs import JobConfig, JobName
from bot.settings.labels import LabelsConfig
from bot.settings.review import (
    ApproveConfig,
    LgtmConfig,
    MilestonesConfig,
    OwnersConfig,
    ReviewRequestsConfig,
    ReviewsConfig,
)
from bot.settings.schema import Section, load
from bot.settings.values import Logins, Texts

CONFIG_PATH = ".github/pacegate.yaml"
_MISNAMED_PATH = ".github/pacegate.yml"
CONFIG_PATHS = (CONFIG_PATH, _MISNAMED_PATH)


class Config(Section):
    mode: Literal["active", "shadow"] = "active"
    inherit: bool = True  # from the organisation's .github repository
    mentions: Logins = ()
    trusted_bots: Logins = ()
    ignore_commands: Texts = ()
    owners: OwnersConfig = OwnersConfig()
    approve: ApproveConfig = ApproveConfig()
    lgtm: LgtmConfig = LgtmConfig()
    reviews: ReviewsConfig = ReviewsConfig()
    review_requests: ReviewRequestsConfig = ReviewRequestsConfig()
    milestones: MilestonesConfig = MilestonesConfig()
    labels: LabelsConfig = LabelsConfig()
    jobs: dict[JobName, JobConfig] = {}
    history: HistoryConfig | None = None

    @classmethod
    def conflicts(cls, given: Mapping[str, Any]) -> Iterator[tuple[Place, str]]:
        first_spelling: dict[str, str] = {}
        for name in given["jobs"] if isinstance(given.get("jobs"), dict) else ():
            if (other := first_spelling.setdefault(name.lower(), name)) != name:
                yield ("jobs", name), f"differs from '{other}' only in letter case"

    def trusts_bot(self, login: str) -> bool:
        return any(login == f"{name.removesuffix('[bot]')}[bot]" for name in self.trusted_bots)


def read_config(files: Mapping[str, bytes]) -> Config:
    """From a repository's files by path. Having no config is fine; one that would be overlooked is not."""
    if CONFIG_PATH in files:
        return load(Config, CONFIG_PATH, files[CONFIG_PATH])
    if _MISNAMED_PATH in files:
        raise InvalidFile([Problem(_MISNAMED_PATH, 1, f"this file is not read; rename it to {CONFIG_PATH}")])
    return Config()
