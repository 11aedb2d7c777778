"""A stand-in GitHub with one repository, and the settings that connect a service to it."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from bot.model.clock import Clock
from pacegate.playground.github.bare import Edit, Entry
from pacegate.playground.github.branches import Branches
from pacegate.playground.github.conversation import ensure_label
from pacegate.playground.github.hub import Hub
from pacegate.playground.github.site import Exchange, create_site
from pacegate.playground.github.state import Account, Repository
from pacegate.playground.loopback import serving

ORGANIZATION = "playground"


@dataclass(frozen=True)
class Setup:
    people: Mapping[str, str] = field(default_factory=dict)  # login to role
    members: Sequence[str] = ()
    labels: Sequence[str] = ()
    files: Mapping[str, str | bytes | Entry] = field(default_factory=dict)
    name: str = "project"
    private: bool = False
    enterprise: bool = False
    token_of: str | None = None  # the bot uses this person's token instead of being an App


@dataclass(frozen=True)
class World:
    hub: Hub
    repository: Repository
    branches: Branches
    bot: Account
    exchanges: list[Exchange]
    settings: dict[str, str]  # by the names of the service's settings


@cache
def _key_pair() -> tuple[str, str]:
    key, pem = rsa.generate_private_key(public_exponent=65537, key_size=2048), serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption())
    return private.decode(), key.public_key().public_bytes(
        pem, serialization.PublicFormat.SubjectPublicKeyInfo
    ).decode()


@contextmanager
def open_world(setup: Setup, directory: Path, clock: Clock) -> Iterator[World]:
    hub, exchanges = Hub(directory / "github", clock, enterprise=setup.enterprise), list[Exchange]()
    with serving(create_site(hub, exchanges)) as hub.url:
        owner = hub.account(ORGANIZATION, "Organization")
        repository = hub.create_repository(owner, setup.name, private=setup.private)
        repository.roles |= {hub.account(login).login.lower(): role for login, role in setup.people.items()}
        hub.members |= {(ORGANIZATION, hub.account(login).login.lower()) for login in setup.members}
        for name in setup.labels:
            ensure_label(hub, repository, name)
        branches = Branches(hub, repository)
        with hub.hooks.held():
            branches.land(owner, Edit(setup.files, message="Start the project"))

        hub.hooks.secret = secrets.token_hex(16)
        settings = {
            "webhook_secret": hub.hooks.secret,
            "github_url": hub.api_url,
            "data_dir": str(directory / "service"),
        }
        if setup.token_of:
            bot = hub.account(setup.token_of)
            settings["github_token"] = hub.personal_token(setup.token_of)
        else:
            private_key, public_key = _key_pair()
            app = hub.create_app("pacegate", public_key)
            app.repository_ids.add(repository.id)
            bot = app.account
            settings |= {"app_id": str(app.id), "private_key": private_key}
        yield World(hub, repository, branches, bot, exchanges, settings)
