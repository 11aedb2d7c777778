"""`Bare`: the real bare git repository behind each of the stand-in's repositories."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from pacegate.playground.github.state import Refusal

GIT_ENVIRONMENT = {
    "PATH": os.environ.get("PATH", os.defpath),
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_AUTHOR_NAME": "Playground",
    "GIT_AUTHOR_EMAIL": "playground@example.test",
    "GIT_CONFIG_PARAMETERS": "'core.fsync=none'",  # nothing here outlives the playground
    "GIT_COMMITTER_NAME": "Playground",
    "GIT_COMMITTER_EMAIL": "playground@example.test",
}


@dataclass(frozen=True)
class Entry:
    """A file with its git mode: plain, executable (100755), a link (120000) or a submodule's commit id (160000)."""

    mode: str
    content: bytes


@dataclass(frozen=True)
class Edit:
    files: Mapping[str, str | bytes | Entry] = field(default_factory=dict)
    rename: Mapping[str, str] = field(default_factory=dict)
    delete: Sequence[str] = ()
    message: str = "Change files"
    is_signed: bool = False
    identity: str | None = None  # the committer's "Name <address>", if not the default


@dataclass(frozen=True)
class Found:
    sha: str
    type: str  # blob or tree
    content: bytes


def _quoted(path: str) -> bytes:
    return b'"' + os.fsencode(path).replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n") + b'"'


def usual_identity(login: str) -> str:
    return f"{login} <{login}@example.test>"


def _person(login: str, seconds: int) -> str:
    return f"{usual_identity(login)} {seconds} +0000"


def _data(content: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(content), content)


def _run(directory: Path, *arguments: str, given: bytes = b"") -> bytes:
    done = subprocess.run(["git", *arguments], cwd=directory, env=GIT_ENVIRONMENT, input=given, capture_output=True)
    if done.returncode:
        # A merge reports its conflicts on standard output, and sums them up last.
        lines = done.stderr.strip().splitlines()[:1] or done.stdout.strip().splitlines()[-1:]
        raise Refusal(422, f"git {arguments[0]}: {b''.join(lines).decode(errors='replace')}")
    return done.stdout


def _git(directory: Path, *arguments: str, given: bytes = b"") -> str:
    return _run(directory, *arguments, given=given).decode(errors="replace").strip()


class Bare:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._known_commits: set[str] = set()  # nothing here is ever pruned
        directory.mkdir(parents=True)
        _git(directory, "init", "--bare", "--quiet", "--template=", "--initial-branch=main")

    def commit(self, branch: str, parent: str | None, edit: Edit, author: str, seconds: int) -> str:
        person = f"{edit.identity} {seconds} +0000" if edit.identity else _person(author, seconds)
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
        if source is self:  # a fetch would list every ref
            _git(self.directory, "update-ref", ref, sha)
        else:
            _git(self.directory, "fetch", "--quiet", "--no-auto-gc", str(source.directory), f"+{sha}:{ref}")

    def unpack(self, pack: bytes) -> None:
        _git(self.directory, "unpack-objects", "-q", given=pack)

    def commit_tree(self, tree: str, parents: Sequence[str], message: str, author: str, seconds: int) -> str:
        """Create a commit with GitHub as its committer."""
        headers = [f"tree {tree}", *(f"parent {each}" for each in parents)]
        headers += [f"author {_person(author, seconds)}", f"committer {_person('GitHub', seconds)}"]
        text = "\n".join([*headers, "", message.strip(), ""])
        return _git(self.directory, "hash-object", "-t", "commit", "-w", "--stdin", given=text.encode())

    def merged_tree(self, one: str, other: str) -> str | None:
        """Return the tree of a merge, or None if it conflicts."""
        try:
            return _git(self.directory, "merge-tree", "--write-tree", one, other)
        except Refusal:
            return None

    def authors(self, sha: str) -> list[str]:
        """Return the addresses of the commit's author and co-authors."""
        people = _git(self.directory, "log", "-1", "--format=<%ae>%n%(trailers:key=Co-authored-by,valueonly)", sha)
        return re.findall(r"<([^<>]*)>", people)

    def committer(self, sha: str) -> str:
        return _git(self.directory, "log", "-1", "--format=%ce", sha)

    def show(self, revisions: str) -> str:
        return _git(self.directory, "show", "--first-parent", revisions, "--")

    def messages(self, start: str, end: str) -> str:
        return _git(self.directory, "log", "--reverse", "--format=* %B", f"{start}..{end}")

    def rebased(self, branch: str, onto: str, *, always: bool = False) -> str:
        """Rebase and return the new tip. With `always`, the commits are rewritten even if they are up to date."""
        with self._checked_out(branch) as folder:
            _git(folder, "rebase", "--quiet", *["--force-rebase"] * always, onto)
            return _git(folder, "rev-parse", "HEAD")

    def merged(self, head: str, other: str, message: str) -> str:
        if self.is_ancestor(other, head):
            return _git(self.directory, "rev-parse", head)
        tree = _git(self.directory, "merge-tree", "--write-tree", head, other)
        return _git(self.directory, "commit-tree", tree, "-p", head, "-p", other, "-m", message)

    def squashed(self, head: str, base: str, message: str) -> str:
        parent = _git(self.directory, "merge-base", head, base)
        return _git(self.directory, "commit-tree", f"{head}^{{tree}}", "-p", parent, "-m", message)

    def is_ancestor(self, earlier: str, later: str) -> bool:
        return not _git(self.directory, "rev-list", "--max-count=1", earlier, f"^{later}")

    def commits(self, start: str, end: str, *options: str) -> list[str]:
        return _git(self.directory, "rev-list", *options, f"{start}..{end}").split()

    def ancestry(self, tip: str) -> list[str]:
        """Return the tip and its ancestors, newest first."""
        return _git(self.directory, "rev-list", tip).split()

    def changed_paths(self, base: str, head: str) -> list[str]:
        return _git(self.directory, "diff", "--name-only", "--no-renames", "-z", f"{base}...{head}").split("\0")[:-1]

    def changed_lines(self, base: str, head: str) -> tuple[int, int]:
        """Return the numbers of lines added and removed."""
        summary = _git(self.directory, "diff", "--shortstat", f"{base}...{head}")
        added, removed = (re.search(rf"(\d+) {word}", summary) for word in ("insertion", "deletion"))
        return int(added[1]) if added else 0, int(removed[1]) if removed else 0

    def workflows(self, commit: str) -> set[tuple[str, str]]:
        """Return the path and blob id of each workflow file."""
        rows = _git(self.directory, "ls-tree", "-z", commit, ".github/workflows/").split("\0")[:-1]
        return {(path, details.split()[2]) for details, _, path in (row.partition("\t") for row in rows)}

    def parents(self, start: str, end: str) -> dict[str, list[str]]:
        """Return the parents of each commit in `start..end`, oldest first."""
        rows = _git(self.directory, "rev-list", "--parents", "--reverse", f"{start}..{end}").splitlines()
        return {sha: parents for sha, *parents in map(str.split, rows)}

    def first_containing(self, commit: str, tip: str) -> str:
        """Return the oldest commit in the tip's first-parent history that contains `commit`."""
        line = _git(self.directory, "rev-list", "--first-parent", "--reverse", tip, "--not", f"{commit}^@").split()
        return next(each for each in line if self.is_ancestor(commit, each))

    def find(self, commit: str, path: str) -> Found | None:
        """Look a path up in a commit, following links that stay inside the repository."""
        answer = _run(self.directory, "cat-file", "--batch", "--follow-symlinks", given=f"{commit}:{path}".encode())
        header, _, content = answer.partition(b"\n")
        match header.decode().split():
            case [sha, "blob" | "tree" as kind, size] if size.isdigit():
                return Found(sha, kind, content[: int(size)])
        return None

    def listing(self, tree: str) -> dict[str, str]:
        """Map each name in a tree to its type."""
        rows = (row.partition("\t") for row in _git(self.directory, "ls-tree", "-z", tree).split("\0") if row)
        return {name: details.split()[1] for details, _, name in rows}

    def tips(self, *, within: str | None = None, under: str = "refs/heads") -> dict[str, str]:
        """Map each ref's short name to its commit. With `within`, only refs that are ancestors of that commit."""
        only = [f"--merged={within}"] if within else []
        rows = _git(self.directory, "for-each-ref", "--format=%(refname:strip=2) %(objectname)", *only, under)
        return dict(row.split() for row in rows.splitlines())

    def point(self, branch: str, sha: str) -> None:
        """Move a branch, or delete it if `sha` is all zeros."""
        self.set_ref(f"refs/heads/{branch}", sha)

    def set_ref(self, ref: str, sha: str) -> None:
        _git(self.directory, "update-ref", ref, sha)

    def has_commit(self, sha: str) -> bool:
        if sha in self._known_commits:
            return True
        found, _, kind = _git(self.directory, "cat-file", "--batch-check", given=sha.encode()).partition(" ")
        self._known_commits.update([found] if kind.startswith("commit ") else [])
        return kind.startswith("commit ")

    @contextmanager
    def _checked_out(self, commit: str) -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as folder:
            _git(self.directory, "worktree", "add", "--quiet", "--detach", folder, commit)
            yield Path(folder)
