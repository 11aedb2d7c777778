"""Converts Prow's dco, cla, welcome and mergecommitblocker plugins."""

from pacegate.prow.draft import Draft
from pacegate.prow.node import Node

# The labels that these plugins set for Tide. Pacegate sets none of them, since its status has the same effect.
LABELS_OF = {"dco": ("dco-signoff: yes", "dco-signoff: no"), "cla": ("cncf-cla: yes", "cncf-cla: no")}


def dco(draft: Draft, plugin: Node) -> None:
    draft.put(plugin, ("dco",), True)
    draft.warn(plugin, "the sign-off must be the commit's author's or committer's, and its check is pacegate/dco")
    for entry in draft.target.values_in(*draft.files.sections("dco")):
        draft.skip_unread(entry)


def cla(draft: Draft, plugin: Node) -> None:
    draft.put(plugin, ("cla",), {"status": "EasyCLA"})


def welcome(draft: Draft, plugin: Node) -> None:
    draft.put(plugin, ("welcome",), True)
    draft.skip_unread(draft.entry("welcome"), {"message_template": "write your own words as the value of welcome"})


def no_merge_commits(draft: Draft, plugin: Node) -> None:
    draft.put(plugin, ("checklist", "no_merge_commits"), True)


def covers(draft: Draft, label: str) -> bool:
    return any(key in draft.settings and label.lower() in names for key, names in LABELS_OF.items())
