"""Turns one presubmit into a job, or says why it cannot be one."""

from collections.abc import Iterator

from pacegate.prow.draft import Draft
from pacegate.prow.globs import as_globs
from pacegate.prow.node import Node
from pacegate.prow.script import VARIABLE, missing_variables, script

_GPU = "nvidia.com/gpu"
_BY_HAND = "leave it to Prow, or add it to jobs if"
# They only tell Prow to make the checkout that a runner always makes.
_CHECKOUT_KEYS = ("decorate", "clone_uri", "clone_depth", "skip_fetch_head", "skip_submodules")


def presubmit(draft: Draft, job: Node, presets: list[Node]) -> bool:
    name = job["name"].text()
    if reason := next(_obstacles(draft, job), None):
        draft.leave(job, f"presubmit {name}: {reason}")
        return False
    container = job["spec"]["containers"].entries()[0]
    presets = [preset for preset in presets if _selects(preset, job)]
    variables, secrets = _variables([container, *presets])
    run = script(container["command"].texts() + container["args"].texts(), variables, secrets)
    if not draft.put(job, ("jobs", name), {"run": run}):
        return False

    _gpus(draft, name, container)
    _timeout(draft, name, job)
    _skipped_paths(draft, name, job["skip_if_only_changed"])
    if absent := secrets + missing_variables(run):
        message = f"presubmit {name}: {', '.join(absent)} will not be set"
        draft.leave(container, f"{message}; set each on the runners, and name it with --pass-env")
    lost = dict.fromkeys([f"image {container['image'].text()}".strip(), *_pod_settings(job, container, presets)])
    message = f"presubmit {name} is carried without its {', '.join(lost)}"
    draft.leave(job, f"{message}; install what it needs on the runners, or in setup")
    return True


def _obstacles(draft: Draft, job: Node) -> Iterator[str]:
    if draft.is_off("trigger"):
        yield "the trigger plugin is off, so pull requests do not start it; add it to jobs if they should"
    if job["optional"].flag() or job["skip_report"].flag():
        yield f"it is optional; {_BY_HAND} it may hold a pull request"
    if job["run_if_changed"]:
        yield f"it has run_if_changed; {_BY_HAND} skip_if_only_changed can say when it runs"
    if not job["always_run"].flag() and not job["skip_if_only_changed"]:
        yield f"it runs only on request; {_BY_HAND} it may run on every pull request"
    if job["branches"].texts() or job["skip_branches"].texts():
        yield f"it is for some branches only; {_BY_HAND} it suits the branch that this config is on"
    if job["agent"].text() not in ("", "kubernetes"):
        yield f"it runs on {job['agent'].text()}; {_BY_HAND} you can write it as a command"
    if job["extra_refs"].entries():
        yield f"it needs other repositories; {_BY_HAND} setup can clone them"
    containers = job["spec"]["containers"].entries()
    if len(containers) != 1 or not containers[0]["command"].texts():
        yield f"it is not one container with a command; {_BY_HAND} you can write it as one command"
    if job["name"].text().lower() in map(str.lower, draft.settings.get("jobs", ())):
        yield "another job has this name; rename it and import again"


def _selects(preset: Node, job: Node) -> bool:
    return all(job["labels"][each.key].value == each.value for each in preset["labels"].fields())


def _variables(owners: list[Node]) -> tuple[dict[str, str], list[str]]:
    """Those with a plain value, and the names of the others."""
    plain, others = {}, []
    for each in (each for owner in owners for each in owner["env"].entries()):
        if VARIABLE.fullmatch(name := each["name"].text()) and not each["valueFrom"]:
            plain[name] = each["value"].text()
        else:
            others.append(name)
    return plain, others


def _gpus(draft: Draft, name: str, container: Node) -> None:
    asked = container["resources"]["limits"][_GPU] or container["resources"]["requests"][_GPU]
    if count := asked.number():
        draft.put(asked, ("jobs", name, "runs_on"), "gpu")
    if count > 1:
        draft.warn(asked, f"presubmit {name}: any GPU runner may take it; for {count}, write runs_on as {count}xH100")


def _timeout(draft: Draft, name: str, job: Node) -> None:
    plank = draft.files.section("plank")
    defaults = [plank["default_decoration_config"], *draft.target.values_in(plank["default_decoration_configs"])]
    for entry in plank["default_decoration_config_entries"].entries():
        is_for_repo = entry["repo"].text().lower() in ("", "*", *draft.target.scopes)
        if is_for_repo and entry["cluster"].text() in ("", "*", job["cluster"].text() or "default"):
            defaults.append(entry["config"])
    for timeout in [each["timeout"] for each in (*defaults, job["decoration_config"]) if each["timeout"]][-1:]:
        # A bare number counts nanoseconds.
        text = f"{timeout.number() // 10**9}s" if timeout.text().isdigit() else timeout.text()
        draft.put(timeout, ("jobs", name, "timeout"), text)


def _skipped_paths(draft: Draft, name: str, skipped: Node) -> None:
    if not skipped:
        return
    if globs := as_globs(skipped.expression()):
        draft.put(skipped, ("jobs", name, "skip_if_only_changed"), globs)
    else:
        message = f"presubmit {name}: no path patterns equal its skip_if_only_changed, so it always runs"
        draft.leave(skipped, f"{message}; write the key with patterns as in .gitignore")


def _pod_settings(job: Node, container: Node, presets: list[Node]) -> Iterator[str]:
    resources = [each for kind in ("limits", "requests") for each in container["resources"][kind].fields()]
    if any(each.key != _GPU for each in resources):
        yield "resources"
    for each in (*container.unread("name"), *job["spec"].unread(), *job["decoration_config"].unread()):
        yield each.key
    yield from (f"preset {key}" for preset in presets for key in ("volumes", "volumeMounts") if preset[key])
    selecting = {each.key for preset in presets for each in preset["labels"].fields()}
    yield from (f"label {each.key}" for each in job["labels"].fields() if each.key not in selecting)
    if job["cluster"]:
        yield "cluster"
    yield from (each.key for each in job.unread(*_CHECKOUT_KEYS))
