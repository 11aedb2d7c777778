"""Helpers that the merge queue's tests share."""

from pacegate.playground.github.checks import Checks
from pacegate.playground.github.conversation import Conversation
from pacegate.playground.rehearsal import status_on
from pacegate_runner.git import Git


def enqueue_all(scene, builders, *changes, then=None):
    """Queue the changes together: open them while the branch is frozen, then unfreeze it."""
    blocker = scene.act(lambda who: Conversation.open_issue(scene.hub, scene.world.repository, who, "Stop", ""), "root")
    scene.act(blocker.add_label, "root", "merge-blocker")
    pulls = [scene.open("ana", {name: name} if isinstance(name, str) else name) for name in changes]
    if then:
        then(pulls)
    builders.run()
    assert {status_text(pull) for pull in pulls} == {f"In the merge queue: main is frozen by #{blocker.issue.number}."}
    scene.act(blocker.set_open, "root", False)
    return pulls


def status_text(pull):
    return status_on(pull).description


def merged(pulls):
    return [pull.issue.is_merged for pull in pulls]


def sizes(jobs):
    """How many pull requests each build tested."""
    return list({job.build_id: len(job.source.batch) or 1 for job in jobs}.values())


def freezes(scene):
    return [issue for issue in scene.world.repository.issues.values() if issue.title.startswith("Merging is frozen")]


def report(scene, sha, name, state):
    scene.act(Checks(scene.hub, scene.world.repository).set_status, "cy", sha, name, state)


def git(scene, *arguments):
    return Git(scene.hub.directory / "playground/project.git", {"safe.bareRepository": "all"})(*arguments)


def advance_clock(scene, seconds, step=5):
    """Advance the clock in steps, so that each retry comes when it is due."""
    for _ in range(0, seconds, step):
        scene.wait(seconds=step)
