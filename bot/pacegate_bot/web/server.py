"""Runs the application under gunicorn, with or without a worker beside it."""

import gc
import signal
import threading
from typing import Any

from flask import Flask
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger

from pacegate_bot.service.service import Service
from pacegate_bot.settings.service import Settings
from pacegate_bot.web.app import create_app
from pacegate_bot.worker.loop import Worker


class _SharedLog(Logger):  # type: ignore[misc]
    """Sends gunicorn's log lines to the process's own logger, which formats them and hides secrets."""

    def setup(self, cfg: Any) -> None:
        super().setup(cfg)
        self.error_log.handlers.clear()
        self.error_log.propagate = True


class Server(BaseApplication):  # type: ignore[misc]
    """The gunicorn application. The service is created after the fork, because connections do not survive one.

    The worker's threads live in gunicorn's child, which gunicorn restarts if it dies.
    """

    def __init__(self, settings: Settings, bind: str, *, processes: int = 1, with_worker: bool = False) -> None:
        self._settings = settings
        self._with_worker = with_worker
        self._stopper: threading.Thread | None = None
        self._options = {
            "bind": bind,
            "workers": processes,
            "worker_class": "gthread",
            "threads": 16,
            "graceful_timeout": 20,
            "control_socket_disable": True,
            "logger_class": _SharedLog,
            "post_worker_init": self._stop_worker_on_sigterm,
            "worker_exit": self._wait_for_worker,
        }
        super().__init__()
        gc.freeze()  # keeps a child's garbage collector from copying the memory pages shared with this process

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        service = Service(self._settings)
        if self._with_worker:
            worker = Worker(service)
            worker.start()
            self._stopper = threading.Thread(target=worker.stop)
        application = create_app(service)
        gc.freeze()  # otherwise each full collection walks every library, and delays a request by 0.2 s
        return application

    def _stop_worker_on_sigterm(self, child: Any) -> None:
        """Stops the worker while the last requests finish, since a slow download may use the whole grace period."""

        def stop_both(*signalled: Any) -> None:
            child.handle_exit(*signalled)
            self._begin_to_stop_worker()

        signal.signal(signal.SIGTERM, stop_both)
        signal.siginterrupt(signal.SIGTERM, False)

    def _begin_to_stop_worker(self) -> None:
        if self._stopper and self._stopper.ident is None:
            self._stopper.start()

    def _wait_for_worker(self, _arbiter: Any, _child: Any) -> None:
        self._begin_to_stop_worker()
        if self._stopper:
            self._stopper.join()
