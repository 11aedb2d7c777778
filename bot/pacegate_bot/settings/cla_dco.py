"""The `cla` and `dco` sections of the config."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from pacegate_bot.model.cla import Agreement
from pacegate_bot.settings.schema import Section
from pacegate_bot.settings.values import Logins, Text, WebPage, as_list, login
from pacegate_bot.settings.yaml_loader import Place


def checked_version(text: str) -> str:
    """Validates an agreement's version. It must be one word, since signers type it."""
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,39}", text, re.ASCII):
        raise ValueError(f"expected one short word, such as 2 or 2026-01, found {text[:60]!r}")
    return text.lower()


def _domain(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9-]+(\.[a-z0-9-]+)+", name := text.lower().removeprefix("@")):
        raise ValueError(f"expected one domain, such as example.com, found {text[:60]!r}")
    return name


def _login_or_address(text: str) -> str:
    if not re.fullmatch(r"[\w-]+(\[bot\])?|[^\s@,*<>]+@[\w.-]+", name := login(text), re.ASCII):
        raise ValueError(f"expected one GitHub login or mail address, found {text[:60]!r}")
    return name


class ClaConfig(Section):
    url: WebPage | None = None  # of the agreement's text
    version: Annotated[Text, AfterValidator(checked_version)] = "1"
    organizations: Logins = ()
    domains: Annotated[tuple[Annotated[Text, AfterValidator(_domain)], ...], BeforeValidator(as_list)] = ()
    allow: Annotated[tuple[Annotated[Text, AfterValidator(_login_or_address)], ...], BeforeValidator(as_list)] = ()
    bots: Logins = ()  # Apps, with or without their [bot]
    status: Text | None = None  # the status of an external CLA service, which then decides alone

    @classmethod
    def conflicts(cls, given: Mapping[str, Any]) -> Iterator[tuple[Place, str]]:
        if "url" not in given and "status" not in given:
            yield (), "give the 'url' of the agreement's text, or the 'status' that an external CLA service reports"
        for key in ("version", "organizations", "domains", "allow", "bots") if "status" in given else ():
            if key in given:
                yield (key,), "with 'status' the external service decides who is covered, so this would do nothing"

    @model_validator(mode="after")
    def _url_replaces_status(self) -> Self:
        """Makes a repository's own `url` override a `status` inherited from the organisation."""
        if self.url:
            self.model_fields_set.add("status")
        return self

    def agreement(self, owner: str) -> Agreement | None:
        return Agreement(owner.lower(), self.url, self.version) if self.url and not self.status else None

    def allows(self, name: str) -> bool:
        """Whether a login or address is exempt. An App matches only with `[bot]`: anyone can register its bare name."""
        return name in self.allow or any(name == f"{each.removesuffix('[bot]')}[bot]" for each in self.bots)


class DcoConfig(Section):
    remediation: bool = True
    on_behalf: bool = False  # a remediation commit may sign off for another author
