"""Converts a job's `extra_refs`: the other repositories that Prow clones next to the job's own, under one GOPATH."""

import posixpath
import shlex
from collections.abc import Iterator

from pacegate.prow.job import Job
from pacegate.prow.node import Node
from pacegate.prow.script import Script


def obstacles(job: Job) -> Iterator[str]:
    """Yield the reasons why `setup` cannot clone the job's `extra_refs`."""
    for ref in job.node["extra_refs"].entries():
        if not job.is_decorated:
            yield "it is not decorated, so it clones other repositories in its own way"
        if not (ref["org"] and ref["repo"] and ref["base_ref"]) or ref["base_sha"] or ref["pulls"]:
            yield "it needs other repositories, not all of them at a branch or tag"
        if not _address(ref).startswith("https://"):
            yield f"it needs {_address(ref)}, and a job has no credentials for that"


def add_extra_refs(job: Job, script: Script) -> None:
    """Clone the repositories in `setup`, which has network access, and start `run` in the folder that Prow would.

    The job's own checkout is copied into place, since `../other` would resolve wrongly from a symlink.
    """
    if not (refs := job.node["extra_refs"].entries()):
        return
    if not job.draft.target.repo and not job.node["path_alias"]:
        own = '"$HOME/go/src/github.com/$REPO_OWNER/$REPO_NAME"'  # a lone .prow.yaml does not name its repository
    else:
        own = _folder(job.node["path_alias"].text() or f"github.com/{job.repository}")
    job.what["setup"] = "\n".join(map(_clone, refs))
    start = next((_folder_of(ref) for ref in refs if ref["workdir"].flag()), own)
    script.move_gopath()
    script.run_first(f"mkdir -p {own}", f"cp -a . {own}", f"cd {start}")
    job.warn(
        job.node["extra_refs"], "setup clones its extra_refs under $HOME/go, with the image's git and no credentials"
    )
    for ref in refs:
        for each in ref.unread("workdir", "auxiliary"):
            job.skip(each, f"carried without its {each.dotted.partition('extra_refs.')[2]} in extra_refs; see setup")


def _clone(ref: Node) -> str:
    words = ["git", "clone", f"--branch={ref['base_ref'].text()}"]
    if depth := ref["clone_depth"].number():
        words.append(f"--depth={depth}")
    if not ref["skip_submodules"].flag():
        words.append("--recurse-submodules")
    return f"{shlex.join([*words, _address(ref)])} {_folder_of(ref)}"


def _address(ref: Node) -> str:
    return ref["clone_uri"].text() or f"https://{_home(ref)}.git"


def _home(ref: Node) -> str:
    return ref["repo_link"].text().rpartition("://")[2] or f"github.com/{ref['org'].text()}/{ref['repo'].text()}"


def _folder_of(ref: Node) -> str:
    return _folder(ref["path_alias"].text() or _home(ref))


def _folder(import_path: str) -> str:
    return '"$HOME"/' + shlex.quote(posixpath.normpath(f"go/src/{import_path}"))
