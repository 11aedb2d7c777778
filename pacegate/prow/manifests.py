"""Extracts Prow's files from the ConfigMaps of a Kubernetes manifest."""

import re
from collections.abc import Iterator

from pacegate.prow.node import Node
from pacegate_bot.settings.yaml_loader import decode, read_document

_DOCUMENT_START = re.compile(r"^(?=---(?:\s|$))", re.MULTILINE)
_KIND = re.compile(r"""\bkind["']? *: *["']?ConfigMap\b""")


def mentions_config_map(text: str) -> bool:
    return bool(_KIND.search(text))


def config_maps(path: str, content: bytes) -> Iterator[Node]:
    """Yield the ConfigMaps that are documents of the file, or items of a `List` as kubectl prints it."""
    lines_before = 0
    for part in _DOCUMENT_START.split(decode(path, content)):
        if mentions_config_map(part):
            document = read_document(path, ("\n" * lines_before + part).encode())
            if isinstance(document.data, dict):
                root = Node(document, document.data)
                objects = root["items"].entries() if root["kind"].value == "List" else [root]
                yield from (each for each in objects if each["kind"].value == "ConfigMap")
        lines_before += part.count("\n")


def embedded(entry: Node) -> bytes:
    """Return a ConfigMap's file, padded so that a `|` block's lines keep their line numbers in the manifest."""
    return ("\n" * entry.problem("").line + entry.text()).encode()
