"""Finds the enabled plugins, and builds the steps for those that need only a note."""

from collections.abc import Callable

from pacegate.prow.draft import Draft
from pacegate.prow.files import Files
from pacegate.prow.node import Node
from pacegate.prow.scope import Target

Step = Callable[[Draft, Node], None]


def enabled_plugins(files: Files, target: Target) -> dict[str, Node] | None:
    if not files.sections("plugins"):
        return None
    names = []
    for entry in target.values_in(*files.sections("plugins")):
        if isinstance(entry.value, list):  # the older form
            names += entry.entries()
        elif target.repo not in map(str.lower, entry["excluded_repos"].texts()):
            names += entry["plugins"].entries()
    for entry in target.values_in(*files.sections("external_plugins")):
        names += [each["name"] for each in entry.entries()]
    return {name.text(): name for name in names if name}


def nothing(draft: Draft, source: Node) -> None:
    pass


def cherry_picks(draft: Draft, plugin: Node) -> None:
    draft.warn(plugin, f"Pacegate serves /cherry-pick; switch {plugin.text()} off, or both will open each backport")
    draft.warn(plugin, "/cherry-pick needs no key; it makes each backport from the original, and no label asks for one")


def instead(advice: str) -> Step:
    return lambda draft, plugin: draft.skip(plugin, f"plugin {plugin.text()} and its settings: {advice}")


def skip_settings(key: str) -> Step:
    """Return a step that lists the settings of a plugin which Pacegate has built in, without any settings."""
    return lambda draft, _: draft.skip_unread(draft.files.section(key))


def answered_anyway(commands: str) -> Step:
    return lambda draft, plugins: draft.warn(
        plugins, f"Pacegate answers {commands}, which Prow does not here; ignore_commands turns a command off"
    )
