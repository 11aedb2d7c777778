"""Finds out what this machine computes on."""

import os
import platform
import re
from contextlib import suppress
from pathlib import Path

import pynvml

from runners.protocol import Device


def detect_device() -> Device:
    """The GPUs that CUDA would show a job, or else the CPU."""
    try:
        pynvml.nvmlInit()
        try:
            handles = [pynvml.nvmlDeviceGetHandleByIndex(index) for index in range(pynvml.nvmlDeviceGetCount())]
            cards = [(pynvml.nvmlDeviceGetUUID(handle), pynvml.nvmlDeviceGetName(handle)) for handle in handles]
        finally:
            pynvml.nvmlShutdown()
    except pynvml.NVMLError:
        cards = []
    names = visible_cards(cards, os.environ.get("CUDA_VISIBLE_DEVICES"))
    return Device(kind="gpu", name=names[0], count=len(names)) if names else cpu_device()


def visible_cards(cards: list[tuple[str, str]], visible: str | None) -> list[str]:
    """Names of the (UUID, name) cards that the variable selects. As in CUDA, a bad entry ends the list."""
    if visible is None:
        return [name for _, name in cards]
    names = []
    for entry in (part.strip() for part in visible.split(",")):
        named = (
            name for index, (uuid, name) in enumerate(cards) if entry == str(index) or uuid.startswith(entry or "?")
        )
        if (name := next(named, None)) is None:
            break
        names.append(name)
    return names


def cpu_device() -> Device:
    name = platform.processor() or platform.machine()
    with suppress(OSError):
        if model := re.search(r"^model name\s*:\s*(.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            name = model[1]
    return Device(kind="cpu", name=" ".join(re.sub(r"\((R|TM)\)|@.*", "", name).split()))
