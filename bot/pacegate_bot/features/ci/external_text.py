"""Replies and status phrases about external CI."""

from collections.abc import Mapping, Sequence

from pacegate_bot.messages.markdown import bullets, code, commit, plain, series

NOTHING_TO_RERUN = "no workflow has ended in failure on this commit. One that is still running cannot be rerun."
FAILED_EARLIER = "failed before the last push: run it again, or /override"

GONE = "expired: push again, or /override"
FAILED_AND_GONE = "failed, then expired: push again, or /override"
REQUIRED_AND_GONE = "expired: push again"

_NAME_LIMIT = 60
_NO_PERMISSION = "not accessible by"


def requirement(name: str, progress: str) -> str:
    return f"{name if len(name) <= _NAME_LIMIT else name[: _NAME_LIMIT - 1] + '…'} ({progress})"


def push_to_rerun(name: str) -> str:
    return f"push a commit (an empty one will do) to run {code(name)} again, since GitHub no longer has its result"


def cannot_rerun(names: Sequence[str]) -> str:
    return (
        f"GitHub no longer has {series(map(code, names))} for this commit, so there is nothing to rerun. "
        "Push a commit to start CI again; an empty one will do."
    )


def permission_needed(permission: str) -> str:
    return f"the bot's permission to read {permission}"


def not_released(sha: str, reason: str) -> str:
    return (
        f"I could not start a waiting workflow of {commit(sha)}: {_explained(reason)}. "
        "Someone with write access can approve it on GitHub, or `/retest` tries again."
    )


def not_rerun(reasons: Mapping[str, str]) -> str:
    lines = [f"{code(name)}: {_explained(reason)}." for name, reason in reasons.items()]
    return "I could not rerun" + (f" the workflow {lines[0]}" if len(lines) == 1 else f":\n\n{bullets(lines)}")


def _explained(reason: str) -> str:
    advice = "; the bot needs write permission for Actions" if _NO_PERMISSION in reason else ""
    return plain(reason.rstrip(".")) + advice
