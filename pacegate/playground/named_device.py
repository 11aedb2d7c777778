"""Lets a rehearsal's runner pass for another device, so that its thresholds and `runs_on` apply on this machine."""

from dataclasses import dataclass
from typing import Literal

from pacegate_runner.agent.client import Client
from pacegate_runner.protocol import Assignment, Device, Offer
from pacegate_runner.workspace.hardware import device_of
from pacegate_runner.workspace.machine import Machine


@dataclass(frozen=True, kw_only=True)
class NamedMachine(Machine):
    """This machine under another device's name. Jobs still get, and are told of, only the hardware that it has."""

    name: str
    kind: Literal["cpu", "gpu"]

    @property
    def device(self) -> Device:
        return self.renamed(device_of(self.gpus))

    def renamed(self, device: Device) -> Device:
        return Device(kind=self.kind, name=self.name, count=device.count)

    def environment(self) -> dict[str, str]:
        return super().environment() | {"PACEGATE_DEVICE": device_of(self.gpus).kind}


class NamedClient(Client):
    """Offers the named device to the service, and runs a GPU's job on the CPU if the machine has no GPU."""

    def __init__(self, url: str, token: str, machine: NamedMachine) -> None:
        super().__init__(url, token)
        self._named = machine

    def claim(self, offer: Offer) -> Assignment | None:
        job = super().claim(offer.model_copy(update={"device": self._named.renamed(offer.device)}))
        return job.model_copy(update={"gpus": 0}) if job and not self._named.gpus else job
