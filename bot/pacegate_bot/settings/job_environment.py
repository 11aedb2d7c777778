"""The config keys for a job's environment: runner, GPUs, image, variables, secrets, memory and caches."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from pacegate_bot.settings.schema import Section
from pacegate_bot.settings.values import Items, Size, Text, Texts, as_list
from pacegate_bot.settings.yaml_loader import Place

_SET_BY_THE_RUNNER = re.compile(r"PACEGATE_.*|HOME|TMPDIR|VIRTUAL_ENV|(CUDA|NVIDIA)_VISIBLE_DEVICES")


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w{0,127}", name, re.ASCII):
        raise ValueError("a variable's name is letters, digits and underscores")
    if _SET_BY_THE_RUNNER.fullmatch(name):
        raise ValueError(f"the runner sets {name} itself")
    return name


def _value(text: str) -> str:
    if "\0" in text:
        raise ValueError("a variable cannot hold a NUL character")
    return text


def _image(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9][\w.:/@-]{0,254}", name, re.ASCII):
        raise ValueError("expected an image's name, such as ubuntu:24.04")
    return name


def _folder(text: str) -> str:
    path = PurePosixPath(text)
    if path.is_absolute() or ".." in path.parts or text.startswith("~") or "\0" in text:
        raise ValueError(f"expected a folder inside the checkout, found '{text}'")
    return str(path)


def _cached_folders(paths: tuple[str, ...]) -> tuple[str, ...]:
    def checked(text: str) -> str:
        home = "~/" if text.startswith("~/") else ""
        path = PurePosixPath(text.removeprefix(home))
        if path.is_absolute() or ".." in path.parts or path.parts[:1] in ((), (".git",), ("~",)) or "*" in text:
            raise ValueError(f"expected a folder below the checkout or ~/, such as ~/.cache/pip, found '{text}'")
        return home + str(path)

    return tuple(map(checked, paths))


Variable = Annotated[str, AfterValidator(_variable)]


class EnvironmentConfig(Section):
    runs_on: Texts = ()
    gpus: int | None = Field(default=None, ge=1, le=1024)
    nodes: int = Field(default=1, ge=1, le=1024)
    image: Annotated[Text, AfterValidator(_image)] | None = None
    workdir: Annotated[Text, AfterValidator(_folder)] = "."
    env: dict[Variable, Annotated[str, BeforeValidator(lambda value: value or ""), AfterValidator(_value)]] = {}
    secrets: Annotated[tuple[Variable, ...], BeforeValidator(as_list)] = ()
    shm: Size | None = None
    memory: Size | None = None
    cache: Annotated[Items, AfterValidator(_cached_folders)] = ()

    @classmethod
    def conflicts(cls, given: Mapping[str, Any]) -> Iterator[tuple[Place, str]]:
        wanted = as_list(given.get("runs_on", []))
        if "gpus" in given and isinstance(wanted, list) and "cpu" in (str(each).lower() for each in wanted):
            yield ("gpus",), "a job that runs on 'cpu' gets no GPUs"
