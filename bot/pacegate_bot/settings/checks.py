"""The `checks` section of the config: which checks of external CI are required or ignored."""

import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import Annotated

from pydantic import AfterValidator

from pacegate_bot.settings.schema import Section
from pacegate_bot.settings.values import Items

# Prow's Tide waits for every other status, ours too, so each would wait for the other for ever.
_WAIT_FOR_US = ("tide",)


def _exact_names(names: tuple[str, ...]) -> tuple[str, ...]:
    for name in names:
        if "*" in name:
            raise ValueError(f"'{name}' has a wildcard; name a required check in full, without *")
        if name.lower().partition("/")[0] == "pacegate":
            raise ValueError(f"'{name}' is Pacegate's own; this list is for external CI")
    return names


def _matches(pattern: str, name: str) -> bool:
    """Matches a check's name, ignoring case. Only * is a wildcard, since job names often contain brackets."""
    return fnmatchcase(name.lower(), re.sub(r"[?[]", r"[\g<0>]", pattern.lower()))


class ChecksConfig(Section):
    required: Annotated[Items, AfterValidator(_exact_names)] = ()
    ignore: Items = ()

    @property
    def ignores_all(self) -> bool:
        return "*" in self.ignore

    def counts(self, names: Collection[str]) -> bool:
        """Whether a check affects merging. `names` are all the names that this one check is known by."""
        if any(wanted.lower() == name.lower() for wanted in self.required for name in names):
            return True
        return not any(_matches(pattern, name) for pattern in (*self.ignore, *_WAIT_FOR_US) for name in names)
