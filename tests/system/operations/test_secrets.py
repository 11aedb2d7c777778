"""Changing secrets by the steps in docs/operations/deployment.md, and keeping them out of the database."""

from contextlib import suppress

import pytest
import requests
from sqlalchemy import select

from pacegate.playground.github.registration import key_pair
from pacegate.playground.github.state import Refusal
from pacegate_bot.github.errors import Unavailable
from pacegate_bot.reconciler.reconcile import Reconciler
from pacegate_bot.store.tables import subjects
from pacegate_runner.protocol import API_ROOT, JobResult
from tests.support.scene import config

pytestmark = pytest.mark.long


def test_the_apps_key_is_changed_with_every_command_answered(scene, monkeypatch):
    hub, (private_key, public_key) = scene.hub, key_pair()
    on_github, authenticate = [hub.app.public_key, public_key], hub.authenticate_app

    def with_any_key(token):
        for hub.app.public_key in on_github:
            with suppress(Refusal):
                return authenticate(token)
        return authenticate(token)

    def is_obeyed(command):
        before = scene.labels
        scene.tick(3600)  # so that the installation's token must be made anew
        scene.comment("bo", command)
        return scene.labels != before

    monkeypatch.setattr(hub, "authenticate_app", with_any_key)
    assert is_obeyed("/hold")
    scene.harness.configure(private_key=private_key)
    assert is_obeyed("/hold cancel")
    del on_github[0]
    assert is_obeyed("/hold")
    scene.harness.configure()  # with the deleted key
    assert not is_obeyed("/hold cancel")


def test_a_runners_token_is_changed_with_no_job_run_twice(make_scene):
    scene = make_scene(config(one={"run": "true"}, two={"run": "true"}))
    scene.open("ana")
    old, old_offer = scene.remote_runner("old")
    first = old.claim(old_offer)
    new, new_offer = scene.remote_runner("new")
    second = new.claim(new_offer)
    old.report(first, JobResult())
    spare = scene.store.runners.create_token("spare")
    for name in ("old", "spare"):
        scene.store.runners.revoke_token(name)

    refused = requests.post(f"{scene.harness.url}{API_ROOT}/claim", headers={"Authorization": f"Bearer {spare}"})
    assert (refused.status_code, [each.name for each in scene.store.runners.online()]) == (401, ["new"])
    new.report(second, JobResult())
    scene.settle()
    assert (new.claim(new_offer), len(scene.said("BUILD PASSED"))) == (None, 1)


def test_the_error_that_a_reconcile_leaves_in_the_database_has_no_secret(scene, monkeypatch):
    def fail(_):
        raise Unavailable(f"sent ghs_{'a' * 40} and {scene.hub.hooks.secret}")

    monkeypatch.setattr(Reconciler, "run", fail)
    scene.look_again()
    with scene.store.database.reading() as connection:
        stored = connection.scalar(select(subjects.c.last_error).filter_by(number=1))
    assert stored == "Unavailable('sent *** and ***')"
