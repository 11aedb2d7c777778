"""Facts beyond the snapshot that only some passes need."""

import base64
from collections.abc import Collection

from bot.github.client import Remote
from bot.github.errors import Refused
from bot.github.protection import read_protection
from bot.github.recent import Recent
from bot.github.snapshot import read_review_load
from bot.model.facts import Lookup, Lookups
from bot.model.protection import Protection

DEFAULTS_REPOSITORY = ".github"


def look_up(
    recent: Recent,
    remote: Remote,
    wanted: Collection[Lookup],
    *,
    base_ref: str | None,
    epoch: int,
    labels_afresh: bool,
    protection_afresh: bool = False,
) -> Lookups:
    """`epoch` counts the webhooks that changed someone's access or a branch's protection."""

    def protection(branch: str) -> Protection:
        key = "protection", remote.repository.id, epoch, branch
        return recent.get(key, lambda: read_protection(remote, branch), afresh=protection_afresh)

    def labels() -> tuple[str, ...]:
        return tuple(label["name"] for label in remote.listed("labels"))

    def milestones() -> dict[str, int]:
        return {each["title"]: each["number"] for each in remote.listed("milestones")}

    return Lookups(
        recent.get(("labels", remote.repository.id), labels, afresh=labels_afresh) if Lookup.LABELS in wanted else (),
        milestones() if Lookup.MILESTONES in wanted else {},
        read_review_load(remote) if Lookup.REVIEW_LOAD in wanted else {},
        protection(base_ref) if Lookup.PROTECTION in wanted and base_ref else Protection(),
    )


def organization_file(remote: Remote, path: str, limit: int) -> bytes | None:
    """From the owner's `.github` repository. One over the limit reads as `limit + 1` blanks, as in a mirror."""
    try:
        found = remote.get(f"/repos/{remote.repository.owner}/{DEFAULTS_REPOSITORY}/contents/{path}").data
    except Refused as refusal:
        if refusal.is_missing:
            return None
        raise
    if not isinstance(found, dict) or found["type"] != "file":
        return None
    return base64.b64decode(found["content"]) if found["encoding"] == "base64" else b" " * (limit + 1)
