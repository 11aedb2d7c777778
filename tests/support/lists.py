"""Helpers for the tests of mailing lists."""

from pacegate.playground.github.conversation import Conversation

CONFIG = ".github/pacegate.yaml"
ROUTES = """
mail:
  pull_requests: dev@lists.example.test
  issues: dev@lists.example.test
  commits: commits@lists.example.test
"""


def open_issue(scene, login="rita", title="Crash", body="It crashes.", **options):
    def by(who):
        return Conversation.open_issue(scene.hub, scene.world.repository, who, title, body)

    scene.pull = scene.act(by, login, **options)
    return scene.pull


def errors(logged, words):
    return [line for line in logged if words in line["event"]]
