"""Starts the proxy for one command.

The proxy is a separate process, so that a job's downloads use neither the runner's file descriptors nor its GIL.
A sandbox has no network but its own loopback. A short script opens listening sockets there before the job's command
starts, and hands them to the proxy over a Unix socket. The proxy accepts inside the sandbox and connects outside it.
"""

import base64
import json
import os
import pickle
import re
import secrets
import socket
import ssl
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import requests

from pacegate_runner.network.addresses import loopback_of
from pacegate_runner.network.policy import Policy
from pacegate_runner.network.settings import PROXY_PORT, PROXY_URL, PackageSettings
from pacegate_runner.network.start import ProxySettings
from pacegate_runner.workspace.mounts import INSIDE, Mount
from pacegate_runner.workspace.process import RunnerFault, Watchdog

_RENDEZVOUS, _AUTHORITIES = INSIDE / "proxy", INSIDE / "certificates.pem"
_LOWEST_PORT = 1024  # a job may not listen on a lower port
_LISTEN = """import json, socket, sys
families = {False: socket.AF_INET, True: socket.AF_INET6}
places = json.loads(sys.argv[2])
listeners = [socket.create_server((host, port), family=families[":" in host], backlog=512) for host, port in places]
proxy = socket.socket(socket.AF_UNIX)
proxy.connect(sys.argv[1])
socket.send_fds(proxy, [b"."], [each.fileno() for each in listeners])
"""
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY")
_AUTHORITY_VARIABLES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT", "CONDA_SSL_VERIFY"),
    *("MAMBA_SSL_VERIFY", "NODE_EXTRA_CA_CERTS", "npm_config_cafile", "CARGO_HTTP_CAINFO"),
)
_JAVA_PROPERTIES = " ".join(
    f"-D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={PROXY_PORT}" for scheme in ("http", "https")
)
_JAVA_OPTIONS = {
    "JAVA_TOOL_OPTIONS": _JAVA_PROPERTIES,
    "MAVEN_OPTS": "-Daether.connector.http.useSystemProperties=true",
}
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[\sA-Za-z0-9+/=]+-----END CERTIFICATE-----")


@dataclass(frozen=True)
class ProxyAccess:
    """The mounts, start-up script and variables with which a sandbox uses the proxy."""

    mounts: Sequence[Mount]
    listen: Sequence[str]  # arguments for a Python in the sandbox's network, to run before the command
    variables: Mapping[str, str]

    def environment(self, own: Mapping[str, str]) -> dict[str, str]:
        java = {name: f"{own.get(name, '')} {options}".strip() for name, options in _JAVA_OPTIONS.items()}
        return {**own, **self.variables, **java}


def policy_for(settings: PackageSettings, allowed_hosts: Sequence[str]) -> Policy:
    system = ssl.get_default_verify_paths().cafile
    certificates: list[str] = []
    for path in dict.fromkeys([*settings.authorities, Path(system or requests.certs.where())]):  # type: ignore[attr-defined]
        with suppress(OSError):
            certificates += _CERTIFICATE.findall(path.read_text(errors="replace"))
    authorities = "".join(f"{each}\n" for each in dict.fromkeys(certificates))
    unverified = frozenset(settings.unverified_hosts)
    return Policy(tuple(settings.indexes), tuple(allowed_hosts), settings.proxies, authorities, unverified)


@contextmanager
def proxy_for_sandbox(policy: Policy, root: Path, watchdog: Watchdog) -> Iterator[ProxyAccess]:
    """Run a proxy for a sandbox. Its files go in the job's folder, `root`: Docker cannot see a private /tmp."""
    origins = list(dict.fromkeys(index.origin for index in policy.indexes))
    # Some tools never use a proxy for loopback, so such an index gets the same address in the sandbox.
    local = {(address, each.port): each for each in origins if (address := loopback_of(each.host))}
    places = {place: each for place, each in local.items() if each.port >= _LOWEST_PORT and each.port != PROXY_PORT}
    by_proxy = {each.host for place, each in local.items() if place not in places}
    direct = ",".join(host for host in ("localhost", "127.0.0.1", "::1") if host not in by_proxy)
    variables = dict.fromkeys(_PROXY_VARIABLES, PROXY_URL) | dict.fromkeys(("no_proxy", "NO_PROXY"), direct)
    variables["NODE_USE_ENV_PROXY"] = "1"
    listen = ["-I", "-S", "-c", _LISTEN, str(_RENDEZVOUS), json.dumps([("127.0.0.1", PROXY_PORT), *places])]

    with TemporaryDirectory(dir=root) as name:
        mounts, certificate = [Mount(Path(name, _RENDEZVOUS.name), _RENDEZVOUS)], b""
        if hosts := [each.host for each in origins if each.scheme == "https"]:
            authority, certificate = _issue_certificate(hosts)
            mounts.append(Mount(Path(name, _AUTHORITIES.name), _AUTHORITIES))
            mounts[-1].source.write_text(authority + policy.authorities)
            variables |= dict.fromkeys(_AUTHORITY_VARIABLES, str(_AUTHORITIES))
        rendezvous = _listen_at(mounts[0].source)
        for mount in mounts:
            mount.source.chmod(0o666)  # the job may be another user; the folder keeps the rest out
        with _running(
            ProxySettings(policy, rendezvous.fileno(), list(places.values()), certificate), rendezvous, watchdog
        ):
            yield ProxyAccess(mounts, listen, variables)


@contextmanager
def proxy_for_git(policy: Policy, watchdog: Watchdog) -> Iterator[str]:
    """Run a proxy for the runner's own git, and yield its URL. It has a password, as other users can connect too."""
    listener, login = socket.create_server(("127.0.0.1", 0)), f"git:{secrets.token_hex(16)}"
    url = f"http://{login}@127.0.0.1:{listener.getsockname()[1]}"
    header = f"Basic {base64.b64encode(login.encode()).decode()}"
    with _running(ProxySettings(replace(policy, indexes=()), listener.fileno(), login=header), listener, watchdog):
        yield url


def _listen_at(path: Path) -> socket.socket:
    """Listen on a Unix socket, through its folder's descriptor, since the path may be too long for an address."""
    folder = os.open(path.parent, os.O_DIRECTORY)
    try:
        return socket.create_server(f"/proc/self/fd/{folder}/{path.name}", family=socket.AF_UNIX)
    finally:
        os.close(folder)


def _issue_certificate(hosts: Sequence[str]) -> tuple[str, bytes]:
    """Create a CA and a server certificate for these hosts. Return the CA's certificate, and the server's with key."""
    import trustme  # slow to import, and most jobs need none

    authority = trustme.CA(organization_name="Pacegate", organization_unit_name="Proxy for one job")
    names = ["localhost"]  # a certificate needs at least one
    for host in dict.fromkeys(hosts):
        with suppress(ValueError):  # a name that no certificate may have, such as one with an underscore
            authority.issue_cert(host)
            names.append(host)
    issued = authority.issue_cert(*dict.fromkeys(names))
    return authority.cert_pem.bytes().decode(), issued.private_key_and_cert_chain_pem.bytes()


@contextmanager
def _running(settings: ProxySettings, listener: socket.socket, watchdog: Watchdog) -> Iterator[None]:
    """Run the proxy's process, which takes over `listener`. Afterwards, write what it refused to the job's log."""
    command = [sys.executable, "-I" if sys.flags.isolated else "-P", "-m", __package__]
    with listener, TemporaryFile() as reports:
        pipes = {"stdin": subprocess.PIPE, "stdout": reports, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, pass_fds=[settings.descriptor], start_new_session=True, **pipes) as process:  # type: ignore[call-overload]
            listener.close()
            try:
                with suppress(BrokenPipeError):
                    process.stdin.write(pickle.dumps(settings))
                    process.stdin.flush()
                yield
            finally:
                status = process.poll()
                process.kill()
                reports.seek(0)
                _report(reports.read().decode(errors="replace").splitlines(), watchdog)
                if status is not None and not watchdog.stop.is_set():
                    raise RunnerFault(f"the runner's proxy ended early, with status {status}")


def _report(lines: Sequence[str], watchdog: Watchdog) -> None:
    for line in lines:
        watchdog.say(line)
    if any(line.startswith("Refused") for line in lines):
        watchdog.say("An untrusted job may reach public hosts, the runner's indexes, and hosts given to --allow-host")
