"""A plain JSON client for one Kubernetes namespace. The official library only loads and refreshes credentials."""

import os
from pathlib import Path
from typing import Any

import requests
import yaml
from requests.adapters import HTTPAdapter

from pacegate_runner.launchers.cluster import ClusterError

Json = dict[str, Any]

_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_GROUPS = {"jobs": "apis/batch/v1"}
_TIMEOUT_SECONDS = 10


class _ServerNameAdapter(HTTPAdapter):
    """Verifies the server's certificate against kubeconfig's `tls-server-name` instead of its address."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._name = name

    def build_connection_pool_key_attributes(self, *arguments: Any, **options: Any) -> Any:
        host, tls = super().build_connection_pool_key_attributes(*arguments, **options)
        return host, {**tls, "server_hostname": self._name}


class Api:
    def __init__(self, namespace: str | None = None) -> None:
        """Load credentials from KUBECONFIG, or else from this pod's service account, or else from ~/.kube/config."""
        try:
            from kubernetes import client, config
        except ImportError:
            raise ClusterError("--kubernetes needs an extra: pip install 'pacegate[kubernetes]'") from None
        self._settings: Any = client.Configuration()
        try:
            if (file := os.environ.get("KUBECONFIG")) or "KUBERNETES_SERVICE_HOST" not in os.environ:
                config.load_kube_config(file or None, client_configuration=self._settings)
                usual = config.list_kube_config_contexts(file or None)[1]["context"].get("namespace", "default")
            else:
                config.load_incluster_config(self._settings)
                usual = _OWN_NAMESPACE.read_text().strip()
        except (config.ConfigException, yaml.YAMLError, OSError) as error:
            raise ClusterError(f"no Kubernetes cluster is configured; check KUBECONFIG ({error})") from None
        self.namespace = namespace or usual
        self._session = requests.Session()
        self._session.auth = self._authorise  # and not by ~/.netrc
        if self._settings.tls_server_name:
            self._session.mount("https://", _ServerNameAdapter(self._settings.tls_server_name))

    def find(self, kind: str, **selectors: str) -> list[Json]:
        return list(self.call("GET", kind, params=selectors)["items"])

    def create(self, kind: str, body: Json) -> Json:
        return self.call("POST", kind, json=body, params={"fieldValidation": "Strict"})

    def patch(self, kind: str, name: str, changes: Json) -> None:
        self.call("PATCH", f"{kind}/{name}", json=changes)

    def delete(self, kind: str, name: str) -> None:
        self.call("DELETE", f"{kind}/{name}", params={"propagationPolicy": "Background"})  # or a Job's pod would stay

    def call(self, verb: str, path: str, **content: Any) -> Json:
        settings, group = self._settings, _GROUPS.get(path.partition("/")[0], "api/v1")
        try:
            response = self._session.request(
                verb,
                f"{settings.host}/{group}/namespaces/{self.namespace}/{path}",
                headers={"Content-Type": "application/merge-patch+json"} if verb == "PATCH" else {},
                verify=settings.verify_ssl and (settings.ssl_ca_cert or True),
                cert=settings.cert_file and (settings.cert_file, settings.key_file),
                proxies=dict.fromkeys(("http", "https"), settings.proxy) if settings.proxy else None,
                timeout=_TIMEOUT_SECONDS,
                **content,
            )
            answer: Json = response.json()
        except requests.RequestException as error:
            raise ClusterError(f"the API server gave no usable answer: {error}") from error
        if not response.ok and (verb, response.status_code) != ("DELETE", 404):
            raise ClusterError(answer.get("message") or f"the API server answered {response.status_code}")
        return answer

    def _authorise(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        try:
            credentials = self._settings.auth_settings().values()
        except Exception as error:  # a token is renewed here, by whichever plug-in or library the config names
            raise ClusterError(f"the credentials could not be renewed: {error}") from error
        request.headers.update({each["key"]: each["value"] for each in credentials if each["value"]})
        return request
