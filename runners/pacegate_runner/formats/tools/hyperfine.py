"""hyperfine's JSON."""

import re
from collections import Counter
from typing import Any

from pacegate_runner.formats.entries import Entries, Failed, Sample
from pacegate_runner.formats.numerals import number

_FOLDERS_OF_AN_ABSOLUTE_PATH = re.compile(r"""(?<![^\s='"])/(?:[^\s/'"]++/)++""")


def recognises(document: Any) -> bool:
    match document:
        case {"results": [{"command": _}, *_]}:
            return True
    return False


def entries(document: Any) -> Entries:
    seen: Counter[str] = Counter()
    for result in document["results"]:
        # Base and head are checked out in different folders, and must still agree on the name.
        command = _FOLDERS_OF_AN_ABSOLUTE_PATH.sub("", result["command"])
        seen[command] += 1
        name = command if seen[command] == 1 else f"{command} ({seen[command]})"
        # Under --ignore-failure a crash is timed like any run, and looks very fast.
        if codes := [code for code in result.get("exit_codes", ()) if number(code, name) != 0]:
            yield Failed(name, "a signal ended it" if codes[0] is None else f"it exited with status {codes[0]}")
        else:
            yield Sample(name, number(result["median"], name), "s", "lower", origin=result["command"])
