"""A real bare git repository."""

import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pacegate.playground.github.state import Refusal

GIT_ENVIRONMENT = {
    "PATH": os.environ.get("PATH", os.defpath),
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_COMMITTER_NAME": "Playground",
    "GIT_COMMITTER_EMAIL": "playground@example.test",
}


@dataclass(frozen=True)
class Entry:
    """A file that is not plain: executable (100755), a link (120000) or a submodule's commit id (160000)."""

    mode: str
    content: bytes


@dataclass(frozen=True)
class Edit:
    files: Mapping[str, str | bytes | Entry] = field(default_factory=dict)
    rename: Mapping[str, str] = field(default_factory=dict)
    delete: Sequence[str] = ()
    message: str = "Change files"


def _quoted(path: str) -> bytes:
    return b'"' + os.fsencode(path).replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n") + b'"'


def _data(content: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(content), content)


def _git(directory: Path, *arguments: str, given: bytes = b"") -> str:
    done = subprocess.run(["git", *arguments], cwd=directory, env=GIT_ENVIRONMENT, input=given, capture_output=True)
    if done.returncode:
        raise Refusal(422, f"git {arguments[0]}: {done.stderr.decode(errors='replace').strip().splitlines()[0]}")
    return done.stdout.decode(errors="replace").strip()


class Bare:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        directory.mkdir(parents=True)
        _git(directory, "init", "--bare", "--quiet", "--template=", "--initial-branch=main")

    def commit(self, branch: str, parent: str | None, edit: Edit, author: str, seconds: int) -> str:
        person = f"{author} <{author}@example.test> {seconds} +0000"
        stream = [f"commit refs/heads/{branch}\nmark :1\ncommitter {person}\n".encode(), _data(edit.message.encode())]
        stream += [f"from {parent}\n".encode()] if parent else []
        stream += [b"R %s %s\n" % (_quoted(old), _quoted(new)) for old, new in edit.rename.items()]
        stream += [b"D %s\n" % _quoted(path) for path in edit.delete]
        for path, content in edit.files.items():
            if not isinstance(content, Entry):
                content = Entry("100644", content.encode() if isinstance(content, str) else content)
            if content.mode == "160000":
                stream.append(b"M 160000 %s %s\n" % (content.content, _quoted(path)))
            else:
                stream += [b"M %s inline %s\n" % (content.mode.encode(), _quoted(path)), _data(content.content)]
        return _git(self.directory, "fast-import", "--quiet", "--force", given=b"".join([*stream, b"\nget-mark :1\n"]))

    def copy(self, source: "Bare", sha: str, ref: str) -> None:
        _git(self.directory, "fetch", "--quiet", "--no-auto-gc", str(source.directory), f"+{sha}:{ref}")

    def rebased(self, branch: str, onto: str) -> str:
        with tempfile.TemporaryDirectory() as folder:
            _git(self.directory, "worktree", "add", "--quiet", "--detach", folder, branch)
            _git(Path(folder), "rebase", "--quiet", onto)
            return _git(Path(folder), "rev-parse", "HEAD")

    def point(self, branch: str, sha: str) -> None:
        _git(self.directory, "update-ref", f"refs/heads/{branch}", sha)

    def has_commit(self, sha: str) -> bool:
        return _git(self.directory, "cat-file", "--batch-check=%(objecttype)", given=sha.encode()) == "commit"
