"""Checks that each write to a pull request shows in the service's next reads, and as the service expects."""

from dataclasses import replace

from pacegate.doctor.probe.context import DESCRIPTION, Probe
from pacegate.doctor.probe.report import Differs
from pacegate.doctor.probe.scratch import FILE, line_of
from pacegate_bot.github.cache import ResponseCache
from pacegate_bot.github.checks import read_external_ci
from pacegate_bot.github.lookups import look_up
from pacegate_bot.github.queries import ask_repository, nodes_of
from pacegate_bot.github.writes import TEXT_LIMIT
from pacegate_bot.model.annotations import Annotation
from pacegate_bot.model.builds import State
from pacegate_bot.model.decision import Check
from pacegate_bot.model.facts import EventKind, Lookup, Medium, Snapshot, Status, UserComment

# Not the service's own context: a green status under that name could satisfy branch protection.
_CONTEXT = "pacegate-probe"
_COMMENT = "<!-- pacegate-probe -->\nA comment of the probe, with `code` and ✓."
_DESCRIPTION_LIMIT = 140


def pull_request(probe: Probe) -> str:
    pull = probe.open_pull(0)
    seen = probe.snapshot_until("a new pull request", lambda each: each.pull)
    if seen.author != probe.login:
        raise Differs("its author has another login than the credential")
    if not seen.pull or (seen.pull.base_ref, seen.policy_sha) != (probe.scratch.base, probe.start):
        raise Differs("it does not name its base branch and that branch's tip")
    if probe.branches.open(pull.branch, probe.scratch.base, "Pacegate probe, again", DESCRIPTION) != pull.number:
        raise Differs("a second pull request from the same branch was accepted")
    return "opened and read back; a second one from the same branch is refused"


def comment(probe: Probe) -> str:
    writes = probe.writes
    comment_id = writes.post_comment(_COMMENT)

    def own(seen: Snapshot) -> UserComment | None:
        return next((each for each in seen.comments if (each.medium, each.id) == (Medium.COMMENT, comment_id)), None)

    posted = own(probe.snapshot_until("the comment", own))
    if not posted or (posted.author, posted.body, posted.edited) != (probe.login, _COMMENT, False):
        raise Differs("it was read back with another author or text, or as edited")
    longest = _COMMENT.ljust(TEXT_LIMIT - 2, "x")  # in bytes, of which the check mark has three
    writes.edit_comment(comment_id, longest)
    edited = own(probe.snapshot_until("the edit", lambda seen: (found := own(seen)) and found.body == longest))
    if not (edited and edited.edited):
        raise Differs("an edited comment is not marked as edited")
    writes.delete_comment(comment_id)
    probe.snapshot_until("the deletion", lambda seen: not own(seen))
    return f"posted, edited to {TEXT_LIMIT:,} bytes, and deleted"


def label(probe: Probe) -> str:
    name, writes, cache = probe.scratch.label, probe.writes, ResponseCache(probe.waiter.clock)

    def is_listed() -> bool:
        return name in look_up(cache, probe.remote, [Lookup.LABELS], base_ref=None, epoch=0, refresh_labels=True).labels

    def has_event(seen: Snapshot) -> bool:
        return (EventKind.LABELED, probe.login, name) in ((each.kind, each.actor, each.subject) for each in seen.events)

    writes.add_labels([name])
    probe.snapshot_until("the label", lambda seen: name in seen.labels)
    probe.snapshot_until("who added the label", has_event)
    probe.waiter.until("the label among the repository's", is_listed)
    writes.remove_label(name)
    probe.snapshot_until("the label's removal", lambda seen: name not in seen.labels)
    writes.remove_label(name)
    return "created by adding it, credited to the credential, and removed twice without an error"


def status(probe: Probe) -> str:
    def set_and_read(wanted: Status) -> None:
        probe.writes.set_status(probe.pull.head, _CONTEXT, wanted)
        probe.pull_until(f"the {wanted.state} status", lambda seen: seen.statuses.get(_CONTEXT) == wanted)

    set_and_read(Status("pending", "Set by the probe".ljust(_DESCRIPTION_LIMIT, ".")))
    set_and_read(Status("success", "Set by the probe"))
    return f"set with {_DESCRIPTION_LIMIT} characters, and replaced by a newer one"


def check_run(probe: Probe) -> str:
    probe.require_app()
    writes, head = probe.writes, probe.pull.head
    notes = (Annotation(FILE, line_of(0), "notice", "An annotation of the probe."),)
    check = Check(probe.scratch.prefix, f"{_CONTEXT}-check", head, State.RUNNING, "Probe", "Probe", None, False, notes)

    def has_passed() -> bool:
        rollup = ask_repository(probe.remote, "Checks", {"sha": head}).data["object"]["statusCheckRollup"]
        runs = nodes_of(rollup and rollup["contexts"])
        return any((each.get("databaseId"), each.get("conclusion")) == (run_id, "SUCCESS") for each in runs)

    run_id = writes.create_check_run(check)
    writes.annotate(run_id, check)
    probe.waiter.until("the check run under its external id", lambda: writes.find_check_run(check) == run_id)
    annotated = writes.update_check_run(run_id, replace(check, state=State.PASSED))
    probe.waiter.until("the check run's result", has_passed)
    if annotated != len(notes):
        raise Differs("the answer to an update of a check run does not count its annotation")
    if any(each.name == check.name for each in read_external_ci(probe.remote, head).reports):
        raise Differs("the App's own check run reads as another App's")
    return "created, annotated, found by its external id, completed, and recognised as the App's own"


def external_ci(probe: Probe) -> str:
    if withheld := read_external_ci(probe.remote, probe.pull.head).withheld:
        raise Differs(f"GitHub hides a commit's checks from this credential, which lacks the permission {withheld}")
    return "a commit's checks are readable"


def review(probe: Probe) -> str:
    """Post a review and check how it reads back. The service itself only reads reviews."""
    pull, inline = probe.pull, {"path": FILE, "line": line_of(0), "body": "An inline comment of the probe."}
    fields = {"commit_id": pull.head, "event": "COMMENT", "body": "A review of the probe.", "comments": [inline]}
    probe.remote.write("POST", f"pulls/{pull.number}/reviews", fields, guard=probe.waiter.guard)
    seen = probe.snapshot_until("the review", lambda seen: Medium.INLINE in (each.medium for each in seen.comments))
    comments = [each for each in seen.comments if each.medium in (Medium.REVIEW, Medium.INLINE)]
    own = [each for each in comments if each.body in (fields["body"], inline["body"])]
    probe.review_id = next((each.node_id for each in own if each.medium is Medium.REVIEW), None)
    if [each.reviewed_sha for each in own] != [pull.head] * 2:
        raise Differs("the review or its inline comment does not name the commit that was reviewed")
    probe.pull_until("the unresolved thread", lambda seen: FILE in (each.path for each in seen.unresolved_threads))
    return "a review and its inline comment name their commit, and the thread reads as unresolved"
