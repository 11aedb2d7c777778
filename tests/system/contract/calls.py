"""The service's calls to GitHub, made by a test instead of a worker."""

import json
from datetime import UTC, datetime

import pytest

from pacegate.playground.github.bare import Edit
from pacegate_bot.github.errors import Refused
from pacegate_bot.github.webhooks import read_delivery
from pacegate_bot.github.writes import Writes
from pacegate_bot.model.commits import Signature


def read(event):
    return read_delivery(event.name, event.delivery_id, json.dumps(event.payload).encode(), datetime.now(UTC))


class Calls:
    def __init__(self, scene):
        self.scene, service = scene, scene.harness.service
        (repository,) = service.store.repositories.present()
        self.remote, self.mirror = service.github.at(repository), service.contents.mirror(repository)

    def open(self, files, **options):
        edit = Edit(files, message="Add")
        return self.scene.world.branches.open_pull(self.scene.who("ana"), edit, "A change", **options).pull

    def writes(self, pull):
        return Writes(self.remote, pull.number, guard=lambda: None)

    def refusal(self, pull, method="merge"):
        with pytest.raises(Refused) as caught:
            self.writes(pull).merge(pull.head_sha, method, "Title", "Body")
        return caught.value.status, caught.value.reason

    def merged(self, one, other):
        """A merge commit that only the mirror has."""
        self.mirror.fetch(one, other)
        maker = Signature("Test", "test@example.test", self.scene.hub.now())
        return self.mirror.commit(self.mirror.merge_tree(one, other)[0], [one, other], "Merge", maker, maker)

    def push(self, sha, branch, *, force=False):
        if self.scene.hub.bares[self.remote.repository.full_name].has_commit(sha):
            self.mirror.fetch(sha)
        self.mirror.push(sha, branch, force=force)

    def permit(self, **levels):
        """None withdraws a permission."""
        app = self.scene.hub.app
        app.permissions = {name: level for name, level in (app.permissions | levels).items() if level}
        self.remote.credentials.forget_token(self.remote.repository)
