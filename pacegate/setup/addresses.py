"""Normalizes the addresses that the user gives for GitHub and for the service."""

import ipaddress
import re
from urllib.parse import urlsplit

from pacegate_bot.settings.service import GITHUB_COM, web_address


def _with_scheme(text: str) -> str:
    if not re.fullmatch(r"[\w.:/\[\]~%-]+", text, re.ASCII):
        raise ValueError(f"expected a plain address, such as https://example.org, found {text!r}")
    return web_address(text if "://" in text else f"https://{text}")


def api_root(text: str) -> str:
    """Return GitHub's API root, given a host name, the site's URL or the root itself."""
    parts = urlsplit(url := _with_scheme(text))
    host = (parts.hostname or "").removeprefix("www.").removeprefix("api.")
    if host == "github.com" or host.endswith(".ghe.com"):
        return f"https://api.{host}"
    return url if parts.path else f"{url}/api/v3"


def public_address(text: str) -> str:
    return _with_scheme(text).removesuffix("/webhook")


def is_unreachable(public_url: str, api_url: str) -> bool:
    """Whether GitHub certainly cannot reach the URL. An Enterprise Server might, on a shared private network."""
    host = urlsplit(public_url).hostname or ""
    try:
        is_private = not ipaddress.ip_address(host).is_global
    except ValueError:
        is_private = "." not in host or host.endswith((".local", ".localhost", ".internal"))
    return is_private and api_url == GITHUB_COM
