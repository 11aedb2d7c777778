"""A stand-in GitHub with one repository, and the settings that connect a service to it."""

import copy
import secrets
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from pathlib import Path

from flask import Flask

from pacegate.playground.github.bare import Edit, Entry
from pacegate.playground.github.branches import Branches
from pacegate.playground.github.conversation import ensure_label
from pacegate.playground.github.hub import Hub
from pacegate.playground.github.merges import Merges
from pacegate.playground.github.registration import key_pair
from pacegate.playground.github.roughness import Roughness
from pacegate.playground.github.site import Exchange, create_site
from pacegate.playground.github.state import METHODS, Account, Milestone, Repository, Rules
from pacegate.playground.loopback import serving
from pacegate_bot.model.clock import Clock

ORGANIZATION = "playground"


@dataclass(frozen=True)
class Setup:
    """What the stand-in GitHub starts with: people, files, settings and protection."""

    people: Mapping[str, str] = field(default_factory=dict)  # login to role
    members: Sequence[str] = ()
    labels: Sequence[str] = ()
    files: Mapping[str, str | bytes | Entry] = field(default_factory=dict)
    organization: str = ORGANIZATION
    name: str = "project"
    private: bool = False
    enterprise: bool = False
    token_of: str | None = None  # the bot uses this person's token instead of being an App
    teams: Mapping[str, Sequence[str]] = field(default_factory=dict)  # slug to logins
    addresses: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by login; the first is public
    companies: Mapping[str, Sequence[str]] = field(default_factory=dict)  # other organisations' public members
    milestones: Sequence[str] = ()  # titles, numbered from 1
    organization_files: Mapping[str, str | bytes | Entry] = field(default_factory=dict)  # of the repository .github
    merge_methods: Sequence[str] = METHODS  # that the repository's settings allow
    protection: Sequence[Rules] = ()
    roughness: Roughness = field(default_factory=Roughness)


@dataclass(frozen=True)
class World:
    """A running stand-in GitHub, with its one repository and the bot's account."""

    hub: Hub
    repository: Repository
    branches: Branches
    bot: Account
    exchanges: list[Exchange]
    settings: dict[str, str]  # by the names of the service's settings
    site: Flask

    @property
    def merges(self) -> Merges:
        return Merges(self.hub, self.repository)


_key_pair = cache(key_pair)


def _create_repository(hub: Hub, setup: Setup, name: str, files: Mapping[str, str | bytes | Entry]) -> Repository:
    owner = hub.account(setup.organization, "Organization")
    repository = hub.create_repository(owner, name, private=setup.private)
    repository.roles |= {hub.account(login).login.lower(): role for login, role in setup.people.items()}
    with hub.hooks.held():
        Branches(hub, repository).land(owner, Edit(files, message="Start the project"))
    return repository


def populate(hub: Hub, setup: Setup) -> Repository:
    repository = _create_repository(hub, setup, setup.name, setup.files)
    repository.merge_methods = tuple(setup.merge_methods)
    repository.protection += setup.protection
    if setup.organization_files:
        _create_repository(hub, setup, ".github", setup.organization_files)
    for slug, logins in setup.teams.items():
        hub.teams[setup.organization, slug.lower()] = {login.lower() for login in logins}
    for login in chain(setup.members, *setup.teams.values()):
        hub.members.add((setup.organization, hub.account(login).login.lower()))
    for login, addresses in setup.addresses.items():
        hub.addresses |= dict.fromkeys(map(str.lower, addresses), hub.account(login))
        hub.public_addresses |= {hub.account(login): first for first in addresses[:1]}
    hub.public_members |= {(name.lower(), each.lower()) for name, logins in setup.companies.items() for each in logins}
    for name in setup.labels:
        ensure_label(hub, repository, name)
    for number, title in enumerate(setup.milestones, start=1):
        repository.milestones[number] = Milestone(hub.new_id(), number, title)
    return repository


@contextmanager
def open_world(
    setup: Setup, directory: Path, clock: Clock, sleep: Callable[[float], None] = time.sleep
) -> Iterator[World]:
    hub, exchanges = Hub(directory / "github", clock, enterprise=setup.enterprise), list[Exchange]()
    hub.sleep, hub.roughness = sleep, copy.deepcopy(setup.roughness)
    with serving(site := create_site(hub, exchanges)) as hub.url:
        repository = populate(hub, setup)
        hub.hooks.secret = secrets.token_hex(16)
        settings = {
            "webhook_secret": hub.hooks.secret,
            "github_url": hub.api_url,
            "data_dir": str(directory / "service"),
        }
        if not setup.enterprise:  # it stands in for github.com, though at another address
            settings["private_mode"] = "false"
        if setup.token_of:
            bot = hub.account(setup.token_of)
            settings["github_token"] = hub.personal_token(setup.token_of)
        else:
            private_key, public_key = _key_pair()
            app = hub.create_app("pacegate", public_key)
            app.owner = repository.owner
            # A public .github can be read without the App being installed on it.
            hub.install(app, app.owner, [repository, *(each for each in hub.repositories.values() if each.private)])
            bot = app.account
            settings |= {"app_id": str(app.id), "private_key": private_key}
        yield World(hub, repository, Branches(hub, repository), bot, exchanges, settings, site)
