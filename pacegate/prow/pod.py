"""Converts a job's pod into the keys that say what it runs: command, image, environment, resources and timeout."""

import math
import re
from collections.abc import Iterator

from pacegate.prow import checkouts
from pacegate.prow.job import Job
from pacegate.prow.node import Node
from pacegate.prow.script import PROWS_GOPATH, Script, missing_variables

_GPU = "nvidia.com/gpu"
_BY_HAND = "leave it to Prow, or add it to jobs if"
_DECIMAL_UNITS = {"": 1, "k": 10**3, "M": 10**6, "G": 10**9, "T": 10**12}
# Keys that need no conversion: a runner always makes the checkout, and Pacegate names the status itself.
_IGNORED = ("decorate", "clone_uri", "clone_depth", "skip_fetch_head", "skip_submodules", "context")


def obstacles(job: Job) -> Iterator[str]:
    node = job.node
    if job.draft.is_off("trigger"):
        yield "the trigger plugin is off, so Prow does not start it; add it to jobs if it should run"
    if node["agent"].text() not in ("", "kubernetes"):
        yield f"it runs on {node['agent'].text()}; {_BY_HAND} you can write it as a command"
    yield from (f"{reason}; {_BY_HAND} setup can clone what it needs" for reason in checkouts.obstacles(job))
    containers = node["spec"]["containers"].entries()
    if len(containers) != 1 or not containers[0]["command"].texts() + containers[0]["args"].texts():
        yield f"it is not one container with a command; {_BY_HAND} you can write it as one command"
    elif not containers[0]["command"] and not job.is_decorated:
        # Decoration replaces the entrypoint, and runs command and args as one list.
        unknown = "it is not decorated, so its args go to the image's entrypoint, which these files do not name"
        yield f"{unknown}; give that as its command and import again"


def pod(job: Job, presets: list[Node]) -> None:
    """Convert the pod. Call it after the triggers are converted, since it lists every key that is still unread."""
    container = job.node["spec"]["containers"].entries()[0]
    presets = [preset for preset in presets if _selects(preset, job.node)]
    _command(job, container, [each for owner in (container, *presets) for each in owner["env"].entries()])
    if image := container["image"]:
        job.put(image, "image", image.text())
    _folder(job, container["workingDir"])
    _gpus(job, container["resources"])
    _memory(job, container["resources"]["limits"]["memory"])
    _timeout(job)
    if lost := ", ".join(dict.fromkeys(_other_settings(job.node, container, presets))):
        job.skip(job.node, f"carried without its {lost}; provide what it needs on the runners, or in setup")


def _selects(preset: Node, job: Node) -> bool:
    return all(job["labels"][each.key].value == each.value for each in preset["labels"].fields())


def _command(job: Job, container: Node, variables: list[Node]) -> None:
    script, absent = Script(), []
    for each in variables:
        name, secret = each["name"].text(), each["valueFrom"]["secretKeyRef"]
        if not job.accepts(each, "env", {name: each["value"].text()}):
            continue
        if secret:
            script.add_secret(name)
            wait = f"it waits for a runner with --secret {name} ({secret['key'].text()} in {secret['name'].text()})"
            job.warn(container, f"{wait}; an untrusted commit runs without it, even after /ok-to-test")
        elif each["valueFrom"]:
            absent.append(name)
        else:
            script.add_variable(name, each["value"].text())
    checkouts.add_extra_refs(job, script)
    job.what["run"] = run = script.running(container["command"].texts() + container["args"].texts())
    job.put(container, "env", script.env)
    job.put(container, "secrets", script.secrets)
    if any(PROWS_GOPATH in text for text in (run, *script.env.values())):
        job.skip(container, f"it names {PROWS_GOPATH}, which a job here does not have; use paths from where it starts")
    if absent := absent + missing_variables(run):
        job.skip(container, f"{', '.join(absent)} will not be set; add each to env, or do without")


def _folder(job: Job, folder: Node) -> None:
    if not folder:
        return
    if job.is_decorated:
        job.skip(folder, "Prow starts a decorated job in the checkout's root, whatever workingDir says; see workdir")
    else:
        job.put(folder, "workdir", folder.text())
        if "workdir" in job.what:
            job.warn(folder, "its workdir is a folder of the checkout, no longer one of the image")


def _gpus(job: Job, resources: Node) -> None:
    limit, request = resources["limits"][_GPU], resources["requests"][_GPU]
    if count := (asked := limit or request).number():
        job.put(asked, "runs_on", "gpu")
    if count > 1:
        job.put(asked, "gpus", count)


def _memory(job: Job, limit: Node) -> None:
    """Convert a memory limit. Kubernetes's G is a power of 1,000, while the config's is one of 1,024, like Gi."""
    if match := re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]+)?)([kMGT]?)", limit.text()):
        job.put(limit, "memory", f"{math.ceil(float(match[1]) * _DECIMAL_UNITS[match[2]] / 2**20)}Mi")
    elif limit.text().endswith("i"):
        job.put(limit, "memory", limit.text())
    elif limit:
        job.skip(limit, f"its memory limit, {limit.text()}, is in an unusual form; set memory to a size such as 8G")


def _timeout(job: Job) -> None:
    plank, target = job.draft.files.section("plank"), job.draft.target
    defaults = [plank["default_decoration_config"], *target.values_in(plank["default_decoration_configs"])]
    for entry in plank["default_decoration_config_entries"].entries():
        is_for_repo = entry["repo"].text().lower() in ("", "*", *target.scopes)
        if is_for_repo and entry["cluster"].text() in ("", "*", job.node["cluster"].text() or "default"):
            defaults.append(entry["config"])
    for timeout in [each["timeout"] for each in (*defaults, job.node["decoration_config"]) if each["timeout"]][-1:]:
        # A bare number counts nanoseconds.
        job.put(timeout, "timeout", f"{timeout.number() // 10**9}s" if timeout.text().isdigit() else timeout.text())


def _other_settings(job: Node, container: Node, presets: list[Node]) -> Iterator[str]:
    for kind in ("limits", "requests"):
        yield from (f"{kind}.{each.key}" for each in container["resources"][kind].unread())
    for each in (*container.unread("name"), *job["spec"].unread(), *job["decoration_config"].unread()):
        yield each.key
    yield from (f"preset {key}" for preset in presets for key in ("volumes", "volumeMounts") if preset[key])
    selecting = {each.key for preset in presets for each in preset["labels"].fields()}
    yield from (f"label {each.key}" for each in job["labels"].fields() if each.key not in selecting)
    if job["cluster"]:
        yield "cluster"
    yield from (each.key for each in job.unread("name", *_IGNORED))
