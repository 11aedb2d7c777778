"""The `mail` section of the config: which events are mailed to which lists."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from pacegate_bot.model.mail import MailKind
from pacegate_bot.settings.schema import Section
from pacegate_bot.settings.values import Items, Logins, as_list

# No % or !, with which some servers pass mail on to another domain than the one that the operator allowed.
ADDRESS = re.compile(r"\w[\w.+'-]{0,63}@[a-z0-9-]{1,63}(\.[a-z0-9-]{1,63}){0,8}", re.ASCII | re.IGNORECASE)


def _address(text: str) -> str:
    if not ADDRESS.fullmatch(text.strip()):
        raise ValueError(f"expected one plain address, such as dev@example.org, or a [list], found {text[:60]!r}")
    return text.strip().lower()


Addresses = Annotated[tuple[Annotated[str, AfterValidator(_address)], ...], BeforeValidator(as_list)]


def _spelt_out(value: Any) -> Any:
    return {"to": value} if isinstance(value, str | list) else value


class IssueRoutes(Section):
    """The recipients of each kind of event. A kind that is not listed goes to `to`."""

    to: Addresses = ()
    opened: Addresses | None = None
    commented: Addresses | None = None
    edited: Addresses | None = None
    closed: Addresses | None = None
    reopened: Addresses | None = None

    def addresses(self, kind: MailKind) -> tuple[str, ...]:
        given: tuple[str, ...] | None = getattr(self, kind, None)
        return self.to if given is None else given


class PullRoutes(IssueRoutes):
    reviewed: Addresses | None = None
    pushed: Addresses | None = None
    merged: Addresses | None = None


class CommitRoutes(Section):
    to: Addresses
    branches: Items = ()  # all, unless some are named


class MailConfig(Section):
    pull_requests: Annotated[PullRoutes, BeforeValidator(_spelt_out)] = PullRoutes()
    issues: Annotated[IssueRoutes, BeforeValidator(_spelt_out)] = IssueRoutes()
    commits: Annotated[CommitRoutes, BeforeValidator(_spelt_out)] = CommitRoutes(to=())
    bots: Logins = ()  # bots whose activity is mailed, as people's is
