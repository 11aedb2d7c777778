"""Finds Prow's files, and classifies each by its content."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pacegate.prow.manifests import config_maps, embedded, mentions_config_map
from pacegate.prow.node import Node
from pacegate.working_tree import paths_in
from pacegate_bot.model.problems import InvalidFile, Problem
from pacegate_bot.settings.yaml_loader import SIZE_LIMIT, Document, read_document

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
_VENDORED_FOLDERS = {"testdata", "vendor", "node_modules"}


class NothingToImport(Exception):
    """There is nothing to import. The message says which arguments to give instead."""


@dataclass
class Files:
    central: list[Node] = field(default_factory=list)  # plugins.yaml, config.yaml and job files, however split
    in_repo: list[Node] = field(default_factory=list)  # .prow.yaml, or the files in .prow/
    skipped: list[Problem] = field(default_factory=list)
    may_lack_conditions: bool = False  # a skipped file may contain merge requirements

    def skip_file(self, problem: Problem, *, may_hold_conditions: bool = True) -> None:
        self.skipped.append(problem)
        self.may_lack_conditions |= may_hold_conditions

    def sections(self, key: str) -> list[Node]:
        return [file[key] for file in self.central if file[key]]

    def entries(self, key: str) -> list[Node]:
        return [entry for section in self.sections(key) for entry in section.entries()]

    def section(self, key: str) -> Node:
        """Return a section that only one file may define."""
        first, *others = self.sections(key) or [Node(Document(""))]
        for other in others:
            other.refuse(f"also set in {first.document.path}; name the files of one Prow installation")
        return first


def read_files(paths: Sequence[Path]) -> Files:
    files = Files()
    for path, was_named in _candidates(paths):
        with path.open("rb") as file:
            content = file.read(SIZE_LIMIT + 1)
        text = _rough_text(content)
        is_manifest = mentions_config_map(text) and not _looks_like_prow(text)
        if not was_named and not _looks_like_prow(text, indented=is_manifest):
            continue
        if not was_named and len(content) > SIZE_LIMIT:  # likely generated jobs, which should not stop this import
            problem = Problem(str(path), 1, "the file is over 1 MB; split it and import again")
            files.skip_file(problem, may_hold_conditions=not _has_only_non_gating_jobs(path))
        elif is_manifest:
            _add_manifest(files, path, content, was_named)
        else:
            _add(files, path, content)
    if not files.central and not files.in_repo:
        lines = [f"Found none of Prow's files in {', '.join(map(str, paths))}.", *map(str, files.skipped)]
        raise NothingToImport("\n".join([*lines, "Name its plugins.yaml, config.yaml, job files or .prow.yaml."]))
    return files


def _candidates(paths: Sequence[Path]) -> Iterator[tuple[Path, bool]]:
    """Yield each file once, with whether it was named on the command line rather than found in a folder."""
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
        if is_yaml and name.name != "pacegate.yaml" and _VENDORED_FOLDERS.isdisjoint(name.parts):
            yield folder / name


def _rough_text(content: bytes) -> str:
    """Decode just well enough to search for keys, whatever the encoding."""
    return content.decode("ascii", errors="ignore").replace("\0", "")


def _keys(text: str, *, indented: bool = False) -> set[str]:
    return set(re.findall(rf"""^{" *" * indented}["']?([\w-]+)["']? *:""", text, re.MULTILINE))


def _looks_like_prow(text: str, *, indented: bool = False) -> bool:
    """Guess from the raw text, so that Helm templates are ignored but a Prow file with broken YAML is reported."""
    keys = _keys(text, indented=indented)
    return not keys.isdisjoint(_OWN_KEYS) or (not keys.isdisjoint(_COMMON_KEYS) and bool(re.search(_PROW_WORDS, text)))


def _has_only_non_gating_jobs(path: Path) -> bool:
    with path.open("rb") as file:
        return all(_keys(_rough_text(line)) <= {"periodics", "postsubmits"} for line in file)


def _add_manifest(files: Files, path: Path, content: bytes, was_named: bool) -> None:
    try:
        maps = list(config_maps(str(path), content))
    except InvalidFile as error:
        if was_named:
            raise
        message = "this ConfigMap is not YAML; if it is a template of Prow's files, import what it renders"
        files.skip_file(Problem(str(path), error.problems[0].line, message))
        return
    entries = [each for one in maps for each in one["data"].fields() if isinstance(each.value, str)]
    ours = [each for each in entries if each.key == "plugins.yaml" or _looks_like_prow(each.text())]
    packed = [each for one in maps for each in one["binaryData"].fields() if each.key.endswith((".yaml", ".yml"))]
    for each in ours:
        _add(files, path, embedded(each))
    for each in packed:
        files.skip_file(each.problem(f"{each.dotted}: take this file out of the ConfigMap, unpacked, and name it too"))
    if was_named and not ours and not packed:
        raise InvalidFile([Problem(str(path), 1, "not one of Prow's files, and no ConfigMap in it holds one")])


def _add(files: Files, path: Path, content: bytes) -> None:
    document = read_document(str(path), content)
    root = Node(document, document.data)
    if not isinstance(root.value, dict) or {key.lower() for key in root.value}.isdisjoint(_OWN_KEYS + _COMMON_KEYS):
        root.refuse("not one of Prow's files: expected a ConfigMap, or a top-level key such as plugins or presubmits")
    if document.next_document_line:
        message = "only a file's first YAML document is read; move this one to a file of its own"
        files.skip_file(Problem(str(path), document.next_document_line, message))
    # Central files group jobs by repository, while a repository's own file has plain lists.
    is_in_repo = any(isinstance(root[kind].value, list) for kind in ("presubmits", "postsubmits"))
    if is_in_repo and path.name == ".prow.yaml" and path.with_name(".prow").is_dir():
        files.skip_file(root.problem("Prow reads the .prow folder instead of this file; import that folder"))
    else:
        (files.in_repo if is_in_repo else files.central).append(root)
