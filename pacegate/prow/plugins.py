"""Which plugins are enabled, and what is said of those that need no function of their own."""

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
    return lambda draft, plugin: draft.leave(plugin, f"plugin {plugin.text()} and its settings: {advice}")


def settings_left(key: str) -> Step:
    """For a plugin that is built in, and has settings only in Prow."""
    return lambda draft, _: draft.leave_rest(draft.files.section(key))


def answered_anyway(commands: str) -> Step:
    return lambda draft, plugins: draft.warn(
        plugins, f"Pacegate answers {commands}, which Prow does not here; ignore_commands turns a command off"
    )
