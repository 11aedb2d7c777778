"""Merges a pull request, for the merge button and the merge API."""

from pacegate.playground.github.branches import Branches
from pacegate.playground.github.mergeability import NOT_MERGEABLE
from pacegate.playground.github.operations import RepositoryOperations
from pacegate.playground.github.protection import Protection
from pacegate.playground.github.state import METHODS, Account, Pull, Refusal

_NAMES = {"merge": "Merge commits", "squash": "Squash merges", "rebase": "Rebase merges"}


class Merges(RepositoryOperations):
    def merge(
        self,
        who: Account,
        pull: Pull,
        method: str = "merge",
        *,
        sha: str | None = None,
        title: str | None = None,
        message: str | None = None,
    ) -> str:
        """Merge, and return the base branch's new tip. `sha` pins the head; nothing pins the base."""
        self.repository.require(who, "write")
        self._check(pull, method, sha)
        Protection(self.hub, self.repository).check_merge(who, pull, method)
        tip = self._commits(who, pull, method, title, message)
        Branches(self.hub, self.repository).move(who, pull.base_ref, tip, merging=pull)
        return tip

    def _check(self, pull: Pull, method: str, sha: str | None) -> None:
        if method not in METHODS:
            raise Refusal(422, f'Invalid request: {method} is not a member of ["merge", "squash", "rebase"].')
        if not pull.is_open or pull.base_ref not in self.repository.branches:
            raise Refusal(405, NOT_MERGEABLE)
        if sha not in (None, pull.head_sha):
            raise Refusal(409, "Head branch was modified. Review and try the merge again.")
        if pull.is_draft:
            raise Refusal(405, "Pull Request is still a draft")
        if pull.stack is not None:
            raise Refusal(403, "Merging stacked PRs via this endpoint is not supported.")
        if method not in self.repository.merge_methods:
            raise Refusal(405, f"{_NAMES[method]} are not allowed on this repository.")

    def _commits(self, who: Account, pull: Pull, method: str, title: str | None, message: str | None) -> str:
        bare, base = self._bare, self.repository.branches[pull.base_ref]
        if (tree := bare.merged_tree(base, pull.head_sha)) is None:
            raise Refusal(405, NOT_MERGEABLE)
        if method == "rebase":
            try:
                return bare.rebased(pull.head_sha, base, always=True)
            except Refusal:
                raise Refusal(405, "This branch can't be rebased") from None
        if method == "merge":
            source = f"{pull.head_repository.partition('/')[0]}/{pull.head_ref}"
            author, parents = who, [base, pull.head_sha]
            usual_title, usual_message = f"Merge pull request #{pull.number} from {source}", pull.title
        else:
            author, parents = pull.author or who, [base]
            usual_title, usual_message = f"{pull.title} (#{pull.number})", bare.messages(base, pull.head_sha)
        text = f"{title or usual_title}\n\n{usual_message if message is None else message}"
        commit = bare.commit_tree(tree, parents, text, author.login, int(self.hub.now().timestamp()))
        self.hub.signed.add(commit)
        return commit
