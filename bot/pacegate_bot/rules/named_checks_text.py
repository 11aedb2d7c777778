"""Texts that the CLA and the sign-off share."""

from pacegate_bot.model.builds import Override

NOTHING_TO_DO = "There is nothing to do."


def overridden(override: Override) -> str:
    return f"Overridden by {override.by}"
