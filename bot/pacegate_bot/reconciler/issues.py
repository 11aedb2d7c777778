"""Opens an issue exactly once. After a lost response, a hidden marker in the body finds the earlier attempt."""

from collections.abc import Sequence

from pacegate_bot.github.writes import Writes, shortened


def open_once(
    writes: Writes, keys: Sequence[str], title: str, body: str, is_attempted: bool, labels: Sequence[str] = ()
) -> int:
    markers = [f"<!-- pacegate:{key} -->" for key in keys]
    earlier = next(filter(None, map(writes.find_own_issue, markers)), None) if is_attempted else None
    return earlier or writes.open_issue(title, "\n\n".join([shortened(body), *markers]), labels)
