"""Works out where an imported module came from: whether it is the project under test, and built from this side."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath
from urllib.parse import unquote, urlsplit

from pacegate_runner.workspace.folders import is_folder, read_plain, walk
from pacegate_runner.workspace.project import Project, normalised
from pacegate_runner.workspace.sandbox import Sandbox

_DEFINED = re.compile(rb"^(?:def |class )?(\w+) *[=(:]", re.MULTILINE)
_STAMPED = "_version.py"  # builds rewrite this file, so it is not compared


@dataclass(frozen=True)
class _Distribution:
    name: str
    version: str
    url: str | None  # the source of the install; None if it was installed by name


class ImportedModule:
    """The module `name`, which the side in `folder` loaded from `file`. Paths are as the job sees them."""

    def __init__(self, name: str, file: Path, project: Project, sandbox: Sandbox, folder: Path) -> None:
        self._file, self._project, self._sandbox, self._folder = file, project, sandbox, folder
        self._top, *below = name.split(".")
        is_package = file.name.startswith("__init__.")
        self._path = file.parent if is_package else file
        self._site = self._path.parents[min(len(below), len(self._path.parents) - 1)] if self._path.parents else file
        self._checkout = sandbox.place(folder / "checkout")
        source = project.sources.get(self._top)
        self._source = source and source.joinpath(*below).with_suffix("" if is_package else ".py")

    @cached_property
    def is_surely_the_project(self) -> bool:
        """Whether the module or its distribution has a name that the checkout declares."""
        names, owner = self._project.distributions, self._distribution
        if normalised(self._top) in names or (owner and normalised(owner.name) in names):
            return True
        is_the_only_package = bool(names) and self._project.packages == [self._top]
        return not owner and is_the_only_package and not self._files  # as in an image, whose files cannot be read

    @cached_property
    def may_be_the_project(self) -> bool:
        """Whether a subfolder declares its name, or it resembles the sources. A vendored package matches too."""
        owner = self._distribution
        if self._project.parts & {normalised(self._top), normalised(owner.name) if owner else None}:
            return True
        return not (owner and self._project.distributions) and self._resembles_the_source()

    @cached_property
    def is_own_copy(self) -> bool:
        here = self._on_machine(self._path)
        if self._file.is_relative_to(self._checkout) and not self._distribution:
            is_committed = str(self._file.relative_to(self._checkout)) in self._project.files
            if is_committed or not self._files:  # no files are listed inside a zip
                return True
        if not self._files or not here or self._is_from_elsewhere:
            return False
        if self._was_built_here(here):
            # A build may rewrite sources, but a file that equals an earlier commit's version is stale.
            return not any(_blob_id(content) in self._project.past_blobs for content in self._differences())
        is_compiled = any(path.suffix == ".so" for path in self._files)
        return not is_compiled and bool(self._source) and next(self._differences(), None) is None

    @property
    def is_installed_for_the_side(self) -> bool:
        """Whether the side's Python finds it without PYTHONPATH or the current folder."""
        return self._is_the_machines or self._path.is_relative_to(self._sandbox.place(self._folder / "python"))

    def __str__(self) -> str:
        owner = self._distribution
        what = f"{owner.name} {owner.version}" if owner else self._top
        if self._is_in_other_side(self._path):
            return f"{what} from the other side's files, at {self._path}"
        if self._is_the_machines:
            return f"{what} from the machine's own Python, at {self._path}"
        if self._is_in_working_tree:
            return f"{what} from your working tree, at {self._path}"
        if not owner:
            return f"{what} from {self._path}"
        if owner.url:
            source = "the other side's files" if self._is_in_other_side(self._installed_from) else _public(owner.url)
            return f"{what} as installed from {source}, at {self._path}"
        return f"{what} as installed from a package index, at {self._path}"

    @property
    def _is_from_elsewhere(self) -> bool:
        is_of_other_side = self._is_in_other_side(self._path) or self._is_in_other_side(self._installed_from)
        return is_of_other_side or self._is_the_machines or self._is_in_working_tree

    @property
    def _is_the_machines(self) -> bool:
        return any(self._path.is_relative_to(Path(site).resolve()) for site in self._sandbox.machine.python.sites)

    @property
    def _is_in_working_tree(self) -> bool:
        tree = self._sandbox.machine.working_tree
        return bool(tree and self._path.is_relative_to(tree) and not self._path.is_relative_to(self._folder))

    def _is_in_other_side(self, path: Path | None) -> bool:
        return bool(path and path.is_relative_to(self._folder.parent) and not path.is_relative_to(self._folder))

    @property
    def _installed_from(self) -> Path | None:
        url = self._distribution and self._distribution.url
        return Path(unquote(url.removeprefix("file://"))) if url and url.startswith("file:///") else None

    def _was_built_here(self, here: Path) -> bool:
        """Whether it comes from files that this job built, or received from a job that it `needs`."""
        owner = self._distribution
        if not owner:
            return here.is_relative_to(self._folder)
        if owner.url:
            return bool(self._installed_from and self._is_new(self._on_machine(self._installed_from)))
        start = normalised(f"{owner.name}-{owner.version}")
        archives = (entry for entry in walk(self._folder) if entry.name.endswith((".whl", ".tar.gz")))
        return any(normalised(each.name).startswith(f"{start}_") and self._is_new(Path(each.path)) for each in archives)

    def _is_new(self, path: Path | None) -> bool:
        if path is None:
            return False
        if path.is_relative_to(checkout := self._folder / "checkout"):
            return str(path.relative_to(checkout)) not in self._project.files
        with suppress(OSError):  # a temporary folder may be gone
            return path.is_relative_to(self._folder) or path.lstat().st_mtime >= self._project.found_at
        return True

    def _differences(self) -> Iterator[bytes]:
        """Yield the contents of the module's files that differ from the same files in the checkout."""
        for path in self._files if self._source else ():
            if path.name != _STAMPED and str(source := PurePath(self._source or "", path)) in self._project.files:
                theirs, ours = self._read(self._path / path), read_plain(self._folder / "checkout", source)
                if ours is not None and theirs != ours:
                    yield theirs or b""

    def _resembles_the_source(self) -> bool:
        """Whether the module and the checkout's sources share at least half of their files and top-level names."""
        if not (self._source and self._files):
            return False
        first = "" if self._source.suffix else "__init__.py"
        committed = (PurePath(name) for name in self._project.files if name.startswith(f"{self._source}/"))
        ours = _features([path.relative_to(self._source) for path in committed], self._read_source(first))
        theirs = _features(self._files, self._read(self._path / first))
        return 2 * len(ours & theirs) >= max(len(ours), len(theirs))

    def _read_source(self, name: str) -> bytes | None:
        return read_plain(self._folder / "checkout", PurePath(self._source or "", name))

    @cached_property
    def _files(self) -> list[PurePath]:
        """The package's files, relative to it. One empty path for a single module; none if they cannot be read."""
        if (here := self._on_machine(self._path)) is None:
            return []
        if not is_folder(here):
            return [PurePath()] if here.is_file() else []
        return [Path(each.path).relative_to(here) for each in walk(here) if each.is_file(follow_symlinks=False)]

    @cached_property
    def _distribution(self) -> _Distribution | None:
        """The installed distribution that lists the module's file."""
        here, listed = self._on_machine(self._site), b"\n%s," % bytes(self._file.relative_to(self._site))
        for info in sorted(here.glob("*.dist-info")) if here else ():
            if listed in b"\n" + (self._read(self._site / info.name / "RECORD") or b""):
                name, _, version = info.stem.partition("-")
                with suppress(ValueError, LookupError, TypeError, RecursionError):
                    url = json.loads(self._read(self._site / info.name / "direct_url.json") or b"")["url"]
                    return _Distribution(name, version, str(url))
                return _Distribution(name, version, None)
        return None

    def _on_machine(self, path: Path) -> Path | None:
        return self._sandbox.locate(self._folder, path)

    def _read(self, path: Path) -> bytes | None:
        here = self._on_machine(path)
        return read_plain(here.parent, PurePath(here.name)) if here else None


def _features(files: list[PurePath], first_module: bytes | None) -> set[object]:
    modules = {path for path in files if path.suffix == ".py" and path != PurePath("__init__.py")}
    return {*modules, *_DEFINED.findall(first_module or b"")}


def _blob_id(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%s" % (len(content), content), usedforsecurity=False).hexdigest()


def _public(url: str) -> str:
    """Return a URL without its password or query string, either of which may be secret."""
    with suppress(ValueError):
        parts = urlsplit(url)
        return unquote(parts.path) if parts.scheme == "file" else f"{parts.scheme}://{parts.hostname}{parts.path}"
    return "an address"
