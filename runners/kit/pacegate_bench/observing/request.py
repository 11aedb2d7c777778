"""What a runner wants to have observed in this run. It leaves the request in a folder, and reads the answers there."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

FOLDER_VARIABLE = "PACEGATE_OBSERVE"
AFTER = "after"  # in place of a step's number: one more step, after the timed ones


class Request:
    def __init__(self, folder: Path, fields: dict[str, Any]) -> None:
        self.folder = folder
        self.counted: dict[str, int | str] = fields["counted"]  # the step to trace, by loop
        self.sampled: list[str] = fields["sampled"]  # loops
        self.samples_whole_run: bool = fields["samples_whole_run"]
        self._checkout = os.path.realpath(fields["checkout"]) + "/"
        self._installed = tuple(f"-packages/{name}{end}" for name in fields["packages"] for end in ("/", ".py"))
        self._paths: dict[str, str | None] = {}

    @classmethod
    def read(cls) -> Request | None:
        """Return the request, or None if there is none. Of several ranks, only the first is observed."""
        if FOLDER_VARIABLE not in os.environ or os.environ.get("RANK", "0") != "0":
            return None
        folder = Path(os.environ[FOLDER_VARIABLE])
        try:
            return cls(folder, json.loads((folder / "request.json").read_bytes()))
        except (OSError, ValueError, KeyError):
            return None

    def project_path(self, filename: str) -> str | None:
        """Return a source file's real path if it may be the project's, in the checkout or installed from it."""
        if filename not in self._paths:
            path = "" if filename.startswith("<") else os.path.realpath(filename)
            is_installed = "-packages/" in path
            is_own = any(each in path for each in self._installed) if is_installed else path.startswith(self._checkout)
            self._paths[filename] = path if is_own else None
        return self._paths[filename]

    def append(self, file: str, record: dict[str, Any]) -> None:
        """Add a line of JSON to a file of the folder. A failure is ignored, since the benchmark matters more."""
        try:
            with (self.folder / file).open("ab") as output:
                output.write(json.dumps(record, separators=(",", ":"), default=int).encode() + b"\n")
        except (OSError, TypeError):
            pass
