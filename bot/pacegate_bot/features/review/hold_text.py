"""Texts about /hold."""

from collections.abc import Sequence

from pacegate_bot.messages.markdown import code, series

MAY_NOT_HOLD = "only the pull request's author or a collaborator can place a hold."
MEANT_TO_CANCEL = "this placed a hold. If you meant to lift one, comment `/unhold`."
NOT_HELD = "there is no hold to lift."


def may_not_lift(holders: Sequence[str]) -> str:
    own = f"{series(map(code, holders))}, who placed this hold, or " if holders else ""
    return f"only {own}someone with write access can lift {'it' if holders else 'this hold'}."


def still_held(holders: Sequence[str]) -> str:
    return f"your hold is lifted, but that of {series(map(code, holders))} stands."
