"""Runs the application under gunicorn, with or without a worker beside it."""

from typing import Any

from flask import Flask
from gunicorn.app.base import BaseApplication

from bot.engine.service import Service
from bot.engine.worker import Worker
from bot.settings.service import Settings
from bot.web.app import create_app


class Server(BaseApplication):  # type: ignore[misc]
    """Everything is made after gunicorn forks, because connections do not survive a fork.

    The worker's threads live in gunicorn's child, which gunicorn restarts if it dies.
    """

    def __init__(self, settings: Settings, bind: str, *, processes: int = 1, with_worker: bool = False) -> None:
        self._settings = settings
        self._with_worker = with_worker
        self._worker: Worker | None = None
        self._options = {
            "bind": bind,
            "workers": processes,
            "worker_class": "gthread",
            "threads": 8,
            "graceful_timeout": 20,
            "control_socket_disable": True,
            "worker_exit": self._stop_worker,
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        service = Service(self._settings)
        if self._with_worker:
            self._worker = Worker(service)
            self._worker.start()
        return create_app(service)

    def _stop_worker(self, _arbiter: Any, _child: Any) -> None:
        if self._worker:
            self._worker.stop()
