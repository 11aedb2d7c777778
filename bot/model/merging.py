"""What the merge queue and its pull requests say to each other."""

from typing import Literal

Method = Literal["merge", "squash", "rebase"]
