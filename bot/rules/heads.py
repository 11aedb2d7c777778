"""Keeps the record of which commit was at the head, and since when. No field on GitHub tells that."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from bot.model.facts import Pull, Sighting
from bot.model.ledger import Head

# GitHub's reads can trail a push. After this long a snapshot is believed over the webhook.
LAG_ALLOWANCE = timedelta(seconds=30)


def follow(known: Sequence[Head], sightings: Sequence[Sighting], pull: Pull, taken_at: datetime) -> tuple[Head, ...]:
    """The known heads, then those that webhooks reported since, ending with the snapshot's."""
    heads = list(known)

    def see(sha: str, base_ref: str, at: datetime) -> None:
        if not heads or (heads[-1].sha, heads[-1].base_ref) != (sha, base_ref):
            heads.append(Head(len(heads) + 1, sha, base_ref, at))

    for sighting in _news(known, sightings):
        # Each of the two clocks could be the one that is behind, and too early would let a racing /lgtm count.
        see(sighting.sha, sighting.base_ref, min(max(sighting.at, sighting.received_at), taken_at))
    see(pull.head_sha, pull.base_ref, taken_at)
    return tuple(heads)


def snapshot_lags(known: Sequence[Head], sightings: Sequence[Sighting], pull: Pull, now: datetime) -> bool:
    """True while a webhook has told of a push that the snapshot does not show yet."""
    shown = pull.head_sha, pull.base_ref
    news = _news(known, sightings)
    if not news or now - news[-1].received_at > LAG_ALLOWANCE or (news[-1].sha, news[-1].base_ref) == shown:
        return False
    earlier: list[Head | Sighting] = [*known, *news]
    return any((each.sha, each.base_ref) == shown for each in earlier)


def _news(known: Sequence[Head], sightings: Sequence[Sighting]) -> list[Sighting]:
    """A webhook that is late or repeated tells of a time before the current head, and changes nothing."""
    fresh = (each for each in sightings if not known or each.at > known[-1].first_seen)
    return sorted(fresh, key=lambda each: (each.at, each.received_at))
