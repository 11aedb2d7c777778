"""Opens an issue once, also when the answer to an earlier attempt was lost."""

from collections.abc import Sequence

from pacegate_bot.github.writes import Writes, shortened


def open_once(
    writes: Writes, keys: Sequence[str], title: str, body: str, is_attempted: bool, labels: Sequence[str] = ()
) -> int:
    marks = [f"<!-- pacegate:{key} -->" for key in keys]
    earlier = next(filter(None, map(writes.find_own_issue, marks)), None) if is_attempted else None
    return earlier or writes.open_issue(title, "\n\n".join([shortened(body), *marks]), labels)
