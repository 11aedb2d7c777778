"""Saves the App's secrets in the settings file. GitHub returns them only once, so a failed write must not lose them."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from pacegate_bot.github.app_manifest import AppPlan, NewApp
from pacegate_bot.settings import settings_file
from pacegate_bot.settings.service import SettingsError


def settings_text(plan: AppPlan, app: NewApp) -> str:
    settings = {
        "github_url": plan.api_url,
        "owners": app.owner,
        "public_url": plan.public_url,
        "poll": "true" if plan.polls else None,
        "app_id": str(app.id),
        "client_id": app.client_id,
        "client_secret": app.client_secret,
        "webhook_secret": app.webhook_secret,
        "private_key": app.private_key,
    }
    variables = {f"PACEGATE_{name.upper()}": value for name, value in settings.items() if value}
    return f"# Pacegate's settings, with the secrets of {app.page}\n{settings_file.as_text(variables)}"


def require_writable(path: Path) -> None:
    """Raise unless a new settings file can be written at `path`. Called before the App is created."""
    if os.path.lexists(path):
        raise SettingsError(
            f"{path} exists already, and may hold the only copy of an App's secrets. `pacegate doctor` checks it.\n"
            f"For another App, move that file away, or name a new one in {settings_file.VARIABLE}."
        )
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        _write_privately(path.parent, "A test.").unlink()
    except OSError as error:
        hint = f"Name another file in {settings_file.VARIABLE}."
        raise SettingsError(f"Nothing can be written in {path.parent}: {error.strerror}. {hint}") from None


def save_secrets(path: Path, text: str) -> Path:
    """Save `text` at `path`, or failing that in a temporary file, and return where. Raises OSError if both fail."""
    try:
        draft = _write_privately(path.parent, text)
    except OSError:
        return _write_privately(None, text)
    try:
        path.hardlink_to(draft)  # atomic, and unlike a rename it never overwrites
    except OSError:
        return draft
    with suppress(OSError):
        _flush(path.parent)
        draft.unlink()
    return path


def _write_privately(folder: Path | None, text: str) -> Path:
    descriptor, name = tempfile.mkstemp(prefix="pacegate-settings-", suffix=".env", dir=folder)  # mode 0600
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(descriptor)
    except OSError:
        Path(name).unlink()
        raise
    return Path(name)


def _flush(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
