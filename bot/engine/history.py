"""The pass over a repository's default branch: measure its tip, and report creep."""

from collections.abc import Mapping

from bot.engine.service import LookAgain, Service
from bot.github.errors import Refused
from bot.github.snapshot import read_default_branch, read_snapshot
from bot.github.writes import Writes, shortened
from bot.messages import history as say
from bot.messages.links import Links
from bot.model.ledger import Ledger, Post
from bot.rules.history import History, issue_key
from bot.store.ledgers import Inbox
from bot.store.work import Claim

_RECENT_BUILDS = 200


class BranchPass:
    def __init__(self, service: Service, claim: Claim) -> None:
        self._service = service
        self._claim = claim
        self._remote = service.github.at(claim.repository)
        self._books = service.store.ledger_of(claim)

    def run(self) -> None:
        ledger = self._books.load(_RECENT_BUILDS)
        if (branch := read_default_branch(self._remote)) is None:
            return
        self._books.record_branch(branch.sha)
        contents = self._service.contents
        config = contents.policy(contents.source(self._claim.repository, self._claim.access_epoch), branch.sha).config
        history = History(branch, config, ledger.builds)
        # One build at a time: a burst of merges is measured once, when the end of this build brings the next pass.
        if config.history is None or config.mode == "shadow" or history.is_busy:
            return
        if not (wanted := history.confirmations()):
            self._report_creep(history, ledger.posts)
            wanted = history.measurements(self._closed_issues(history, ledger.posts))
            if wanted and (night := history.next_night()) and night > self._service.clock():
                raise LookAgain(night)
        self._books.commit(Ledger(), Ledger(), {str(index): each for index, each in enumerate(wanted)}, Inbox())

    def _closed_issues(self, history: History, posts: Mapping[str, Post]) -> set[str]:
        keys = (issue_key(each.name, each.runs[-1][0].base_sha) for each in history.timelines() if each.runs)
        return {key for key in keys if (number := posts.get(key, Post()).remote_id) and not self._is_open(number)}

    def _is_open(self, number: int) -> bool:
        try:
            return read_snapshot(self._remote, number).is_open
        except Refused as refusal:
            if not refusal.is_missing:
                raise
            return False

    def _report_creep(self, history: History, posts: Mapping[str, Post]) -> None:
        found = {
            issue_key(each.job.name, each.build.base_sha): each
            for line in history.timelines()
            if (each := line.creep())
        }
        if not (creeps := {key: each for key, each in found.items() if not posts.get(key, Post()).remote_id}):
            return
        service, claim = self._service, self._claim
        writes = Writes(self._remote, claim.number, guard=lambda: service.store.work.renew(claim))
        marks = {key: f"<!-- pacegate:{key} -->" for key in creeps}
        number = next(filter(None, (writes.find_own_issue(marks[key]) for key in creeps if key in posts)), None)
        if number is None:
            for key in creeps:
                self._books.save_post(key, Post())
            is_pinned = bool(history.config.history and history.config.history.reference)
            title, body = say.issue(
                list(creeps.values()), Links(claim.repository, service.settings.public_url), is_pinned
            )
            number = writes.open_issue(title, "\n\n".join([shortened(body), *marks.values()]))
        for key in creeps:
            self._books.save_post(key, Post(number))
