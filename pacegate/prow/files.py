"""Finds Prow's files and tells what each one is by its content."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bot.model.problems import Problem
from bot.settings.document import SIZE_LIMIT, Document, read_document
from pacegate.prow.node import Node
from pacegate.working_tree import paths_in

# Top-level keys that only Prow's files have, and those that other tools use too.
_OWN_KEYS = (
    "presubmits", "postsubmits", "periodics", "tide", "plank", "prowjob_namespace", "branch-protection",
    "in_repo_config", "owners_dir_denylist", "external_plugins", "approve", "lgtm", "blunderbuss", "blockades",
    "require_matching_label", "repo_milestone",
)  # fmt: skip
_COMMON_KEYS = ("plugins", "triggers", "presets", "label", "owners", "size")
_PROW_WORDS = (
    r"\b(approve|lgtm|trigger|blunderbuss|wip|hold|trusted_(apps|org)|only_org_members|skip_collaborators"
    r"|(additional|restricted)_labels)\b|\bpreset-"
)
_OTHER_PEOPLES_FOLDERS = {"testdata", "vendor", "node_modules"}


class NothingToImport(Exception):
    """Its text says what to give the command instead."""


@dataclass
class Files:
    central: list[Node] = field(default_factory=list)  # plugins.yaml, config.yaml and job files, however split
    in_repo: list[Node] = field(default_factory=list)  # .prow.yaml, or the files in .prow/
    passed_over: list[Problem] = field(default_factory=list)

    def sections(self, key: str) -> list[Node]:
        return [file[key] for file in self.central if file[key]]

    def entries(self, key: str) -> list[Node]:
        return [entry for section in self.sections(key) for entry in section.entries()]

    def section(self, key: str) -> Node:
        """A section that cannot be split between files."""
        first, *others = self.sections(key) or [Node(Document(""))]
        for other in others:
            other.refuse(f"also set in {first.document.path}; name the files of one Prow installation")
        return first


def read_files(paths: Sequence[Path]) -> Files:
    files = Files()
    for path, was_named in _candidates(paths):
        with path.open("rb") as file:
            content = file.read(SIZE_LIMIT + 1)
        if was_named:
            _add(files, path, content)
        elif _looks_like_prow(content):
            if len(content) > SIZE_LIMIT:  # likely some other repository's jobs, which should not stop this import
                files.passed_over.append(Problem(str(path), 1, "the file is over 1 MB; split it and import again"))
            else:
                _add(files, path, content)
    if not files.central and not files.in_repo:
        lines = [f"Found none of Prow's files in {', '.join(map(str, paths))}.", *map(str, files.passed_over)]
        raise NothingToImport("\n".join([*lines, "Name its plugins.yaml, config.yaml, job files or .prow.yaml."]))
    return files


def _candidates(paths: Sequence[Path]) -> Iterator[tuple[Path, bool]]:
    """Each file once, and whether it was named rather than found in a folder."""
    seen = set()
    named = [(path, True) for path in paths if not path.is_dir()]
    found = [(path, False) for folder in paths if folder.is_dir() for path in _yaml_files(folder)]
    for path, was_named in named + found:
        if path.resolve() not in seen:
            seen.add(path.resolve())
            yield path, was_named


def _yaml_files(folder: Path) -> Iterator[Path]:
    for name in map(Path, paths_in(folder)):
        is_yaml = name.suffix.lower() in (".yaml", ".yml") and (folder / name).is_file()
        if is_yaml and name.name != "pacegate.yaml" and _OTHER_PEOPLES_FOLDERS.isdisjoint(name.parts):
            yield folder / name


def _looks_like_prow(content: bytes) -> bool:
    """Judged before parsing: a folder's Helm templates are not YAML, yet a broken file of Prow's must be reported."""
    text = content.decode("ascii", errors="ignore").replace("\0", "")
    keys = set(re.findall(r"""^["']?([\w-]+)["']? *:""", text, re.MULTILINE))
    return not keys.isdisjoint(_OWN_KEYS) or (not keys.isdisjoint(_COMMON_KEYS) and bool(re.search(_PROW_WORDS, text)))


def _add(files: Files, path: Path, content: bytes) -> None:
    document = read_document(str(path), content)
    root = Node(document, document.data)
    if not isinstance(root.value, dict) or {key.lower() for key in root.value}.isdisjoint(_OWN_KEYS + _COMMON_KEYS):
        root.refuse("not one of Prow's files: expected a top-level key such as plugins, tide or presubmits")
    if document.next_document_line:
        message = "only a file's first YAML document is read; move this one to a file of its own"
        files.passed_over.append(Problem(str(path), document.next_document_line, message))
    # Central files list jobs under a repository's name; a repository's own file has no need to.
    is_in_repo = any(isinstance(root[kind].value, list) for kind in ("presubmits", "postsubmits"))
    if is_in_repo and path.name == ".prow.yaml" and path.with_name(".prow").is_dir():
        files.passed_over.append(root.problem("Prow reads the .prow folder instead of this file; import that folder"))
    else:
        (files.in_repo if is_in_repo else files.central).append(root)
