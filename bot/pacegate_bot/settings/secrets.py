"""The values in the service's settings that no log may show."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from pydantic import SecretStr

from pacegate_bot.settings.service import Settings


def secrets_of(settings: Settings) -> Iterator[str]:
    for name, value in settings:
        if not isinstance(value, SecretStr):
            continue
        text = value.get_secret_value()
        if not name.endswith("_url"):
            yield text
            continue
        # The rest of an address helps whoever reads of its failure.
        for password in (*re.findall(r"://[^/:]*:(.+)@", text), *re.findall(r"password=([^&]+)", text)):
            yield from (password, unquote(password))
