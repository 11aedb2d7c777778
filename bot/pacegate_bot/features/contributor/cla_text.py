"""Replies and instructions about the contributor licence agreement."""

from collections.abc import Sequence
from typing import NamedTuple

from pacegate_bot.messages.links import Links
from pacegate_bot.messages.markdown import bullets, code, commit, fenced, link, paragraphs, series
from pacegate_bot.model.cla import Agreement
from pacegate_bot.model.facts import Person
from pacegate_bot.settings.cla_dco import ClaConfig

TITLE = "Contributor agreement"


class Missing(NamedTuple):
    """A contributor whom the CLA does not cover yet."""

    name: str
    sha: str | None  # a commit that names them, unless they opened the pull request
    has_account: bool
    signed_another_version: bool

    @property
    def can_sign(self) -> bool:
        return self.has_account and not Person(self.name).is_bot


def not_signed_here(config: ClaConfig | None) -> str:
    if config and config.status:
        return f"another service handles the agreement here. Its check is {code(config.status)}."
    return "this repository asks for no contributor agreement."


def name_the_version(agreement: Agreement) -> str:
    return (
        f"nothing is signed yet. Please read {link(f'version {agreement.version}', agreement.url)} of the agreement, "
        f"and if you agree, comment {code(_command(agreement))}."
    )


def thanks(agreement: Agreement) -> str:
    return f"thank you! You have signed {link(f'version {agreement.version}', agreement.url)} of the agreement."


def checked(names: Sequence[str]) -> str:
    return f"still not covered: {series(map(code, names))}." if names else "everyone is covered."


def requirement(names: Sequence[str]) -> str:
    return f"the CLA ({series((name[:40] for name in names), limit=2)})"


def headline(names: Sequence[str]) -> str:
    return f"Not covered by the CLA: {series(names)}" if names else "Everyone is covered by the CLA"


def action(people: Sequence[Missing]) -> str:
    return f"get {series(code(each.name) for each in people)} covered by the contributor agreement"


def external_instructions(status: str) -> str:
    return f"This waits for the check {code(status)}. Its **Details** link says who must sign, and how."


def external_action(status: str) -> str:
    return f"see what the check {code(status)} asks for"


def explanation(
    agreement: Agreement, config: ClaConfig, people: Sequence[Missing], links: Links, were_all_looked_up: bool
) -> str:
    text = link("contributor licence agreement", agreement.url)
    can_sign = any(each.can_sign for each in people)
    return paragraphs(
        f"The project needs your permission to use your work, so everyone who contributes signs its {text}, once. "
        "Still missing:",
        bullets([_about(each) for each in people], 20),
        "To sign, read it and post this comment from your own account:" if can_sign else None,
        fenced(_command(agreement)) if can_sign else None,
        _about_addresses(links) if not all(each.has_account for each in people) else None,
        _about_companies(config) if can_sign else None,
        None if were_all_looked_up else "There are too many authors to look them all up. Is the base branch right?",
    )


def _command(agreement: Agreement) -> str:
    return f"/sign-cla {agreement.version}"


def _about(person: Missing) -> str:
    role = f"named in commit {commit(person.sha)}" if person.sha else "who opened this pull request"
    if not person.has_account:
        return f"{code(person.name)}, {role}. No GitHub account has this address."
    if not person.can_sign:
        return f"{code(person.name)}, {role}. A maintainer can list this App under `cla.bots` in the config."
    return f"{code(person.name)}, {role}." + " The text has changed since they signed." * person.signed_another_version


def _about_addresses(links: Links) -> str:
    return (
        f"If such an address is yours, {link('add it to your account', links.email_settings)} and comment "
        "`/check-cla`. Otherwise, amend the commit to use an address that GitHub knows."
    )


def _about_companies(config: ClaConfig) -> str | None:
    ways = ["make your membership of its GitHub organisation public"] * bool(config.organizations)
    ways += ["show your work address on your GitHub profile"] * bool(config.domains)
    return f"If your employer has signed, {' or '.join(ways)} instead, and comment `/check-cla`." if ways else None
