"""The small value types of config files: durations, percentages, numbers and lists."""

import math
import re
from datetime import timedelta
from pathlib import PurePosixPath
from typing import Annotated, Any
from urllib.parse import quote

from pydantic import AfterValidator, BeforeValidator, StringConstraints, ValidationInfo

from pacegate_bot.settings.patterns import Patterns
from pacegate_runner.figures import size

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_SPAN = r"(\d{1,6}(?:\.\d+)?)\s*([smhdw])\s*"


def duration(value: Any) -> timedelta:
    text = str(value).strip().lower()
    if len(text) < 40 and re.fullmatch(f"(?:{_SPAN})+", text):
        span = timedelta(seconds=sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(_SPAN, text)))
        if timedelta(0) < span <= timedelta(days=3650):
            return span
    raise ValueError(f"expected a duration such as 90s, 30m, 1h30m or 7d, found {_shown(value)}")


def share(value: Any) -> float:
    """Parses a percentage up to and including 100%."""
    return 1.0 if re.fullmatch(r"100(\.0*)?\s*%", str(value).strip()) else percentage(value)


def percentage(value: Any) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d*)?|\.\d+)\s*%", str(value).strip())
    if not match or float(match[1]) >= 100:
        raise ValueError(f"expected a percentage under 100, such as 3% or 0.5%, found {_shown(value)}")
    return float(match[1]) / 100


def number(value: Any) -> float:
    try:
        if math.isfinite(parsed := float(value)):
            return parsed
    except (TypeError, ValueError):
        pass
    raise ValueError(f"expected a number such as 3600 or 0.25, with no unit or comma, found {_shown(value)}")


def as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | dict) else value


def _one_or_a_list(value: Any) -> Any:
    if isinstance(value, str) and ", " in value:
        raise ValueError(
            f"put brackets around a list, as in [{value[:60]}], and quotes too around one item with a comma"
        )
    return as_list(value)


def one_name_or_a_list(value: Any) -> Any:
    """Accepts one name or a list. `a,b` is rejected, since as one name it would silently match nothing."""
    if isinstance(value, str) and re.search(r",(?!\d*\})", value):
        raise ValueError(f"put brackets around a list, as in [{value[:60]}], and quotes around one item with a comma")
    return as_list(value)


def _command(text: str) -> str:
    if not re.fullmatch(r"/?[a-z][\w-]*", name := text.strip().lower(), re.ASCII):
        raise ValueError(f"expected one command, such as /test, found {_shown(text)}")
    return f"/{name.removeprefix('/')}"


def patterns_of(info: ValidationInfo) -> Patterns:
    return info.context if isinstance(info.context, Patterns) else Patterns()


def _valid_globs(patterns: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
    for pattern in patterns:
        patterns_of(info).check_glob(pattern)
    return patterns


def inside_checkout(patterns: tuple[str, ...]) -> tuple[str, ...]:
    paths = [PurePosixPath(pattern) for pattern in patterns]
    for path in paths:
        has_bad_part = any(part == ".." or ("**" in part and part != "**") for part in path.parts)
        if path.is_absolute() or not path.parts or has_bad_part:
            raise ValueError(
                f"expected a path inside the checkout, such as out/result.json or out/**/*.json, found '{path}'"
            )
    return tuple(map(str, paths))


def _valid_expression(text: str, info: ValidationInfo) -> str:
    patterns_of(info).compiled(text)
    return text


def is_true(value: Any) -> bool:
    if (word := str(value).lower()) not in ("true", "yes", "on", "false", "no", "off"):
        raise ValueError("expected true or false")
    return word in ("true", "yes", "on")


def _switch(value: Any) -> Any:
    """Reads `true` as a section with its defaults, and `false` as no section."""
    return ({} if is_true(value) else None) if isinstance(value, str | bool) else value


def web_page(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s/]+\S*", url):
        raise ValueError(f"expected an address that starts with https://, found {_shown(url)}")
    return quote(url, safe="%/:?#&=+@,;{}~")  # so that it cannot end a Markdown link


def login(text: str) -> str:
    return text.strip().removeprefix("@").lower()


def _checked_login(text: str) -> str:
    if not re.fullmatch(r"[\w-]+(\[bot\])?", name := login(text), re.ASCII):
        raise ValueError(f"expected one GitHub login, found {_shown(text)}")
    return name


def _checked_name(text: str) -> str:
    if not re.fullmatch(r"[\w-]+(\[bot\]|/[\w.-]+)?", name := login(text), re.ASCII):
        raise ValueError(f"expected one GitHub login or org/team, found {_shown(text)}")
    return name


def _shown(value: Any) -> str:
    if isinstance(value, str):
        return repr(value[:60])
    return "nothing" if value is None else "a list" if isinstance(value, list) else "a mapping"


AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
Switch = BeforeValidator(_switch)
Duration = Annotated[timedelta, BeforeValidator(duration)]
Percentage = Annotated[float, BeforeValidator(percentage)]
Share = Annotated[float, BeforeValidator(share)]
Size = Annotated[int, BeforeValidator(lambda value: size(str(value)))]
Number = Annotated[float, BeforeValidator(number)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
WebPage = Annotated[Text, AfterValidator(web_page)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(as_list)]
Items = Annotated[tuple[Text, ...], BeforeValidator(_one_or_a_list)]
Commands = Annotated[tuple[Annotated[str, AfterValidator(_command)], ...], BeforeValidator(_one_or_a_list)]
Globs = Annotated[Items, AfterValidator(_valid_globs)]
CheckoutPaths = Annotated[Items, AfterValidator(inside_checkout)]
Login = Annotated[str, AfterValidator(_checked_login)]
Logins = Annotated[tuple[Login, ...], BeforeValidator(as_list)]
Names = Annotated[tuple[Annotated[str, AfterValidator(_checked_name)], ...], BeforeValidator(as_list)]
Expression = Annotated[Text, AfterValidator(_valid_expression)]
Expressions = Annotated[tuple[Expression, ...], BeforeValidator(as_list)]
