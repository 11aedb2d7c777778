"""Limits a snapshot's memory when a conversation has been flooded with long comments."""

import sys

from pacegate_bot.github.payloads import Node, login_of
from pacegate_bot.github.queries import nodes_of

BUDGET = 16 * 2**20  # bytes
KEPT = 2000  # characters of each comment beyond the budget


class CommentTrimmer:
    """Once a conversation's text is over the budget, cuts other people's further comments to their first lines.

    It cuts between lines, so no command loses the end of its argument. A webhook still brings a new comment whole.
    """

    def __init__(self, own_login: str) -> None:
        self._own_login = own_login
        self._bytes_left = BUDGET

    def trimmed(self, parent: Node) -> Node:
        """Changes, in place, the comments and reviews on one page of a pull request, an issue or a review."""
        for node in (*nodes_of(parent.get("comments")), *nodes_of(parent.get("reviews"))):
            body = node["body"]
            self._bytes_left -= sys.getsizeof(body)
            if self._bytes_left < 0 and len(body) > KEPT and login_of(node["author"]) != self._own_login:
                node["body"] = body[: body.rfind("\n", 0, KEPT) + 1]  # type: ignore[index]
            self.trimmed(node)
        return parent
