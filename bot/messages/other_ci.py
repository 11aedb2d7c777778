"""Texts about GitHub Actions and outside checks."""

from collections.abc import Mapping

from bot.messages.markup import bullets, code, commit, plain

NOTHING_TO_RERUN = "no workflow has ended in failure on this commit. One that is still running cannot be rerun."
FAILED_EARLIER = "failed before the last push: run it again, or /override"

_NAME_LIMIT = 60
_NO_PERMISSION = "not accessible by"


def need(name: str, progress: str) -> str:
    return f"{name if len(name) <= _NAME_LIMIT else name[: _NAME_LIMIT - 1] + '…'} ({progress})"


def permission_needed(permission: str) -> str:
    return f"the bot's permission to read {permission}"


def not_released(sha: str, reason: str) -> str:
    return (
        f"I could not start a waiting workflow of {commit(sha)}: {_explained(reason)}. "
        "Someone with write access can approve it on GitHub, or `/retest` tries again."
    )


def not_rerun(reasons: Mapping[str, str]) -> str:
    lines = [f"{code(name)}: {_explained(reason)}." for name, reason in reasons.items()]
    return (
        f"I could not rerun the workflow {lines[0]}" if len(lines) == 1 else f"I could not rerun:\n\n{bullets(lines)}"
    )


def _explained(reason: str) -> str:
    advice = "; the bot needs write permission for Actions" if _NO_PERMISSION in reason else ""
    return plain(reason.rstrip(".")) + advice
