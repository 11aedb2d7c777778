"""The address rule, and the reading of the operator's settings. Nothing here opens a connection."""

import base64
from ipaddress import ip_address, ip_network

import pytest
from typer.testing import CliRunner

from pacegate.cli import app
from pacegate_runner.network import addresses
from pacegate_runner.network.indexes import Index, IndexMatcher, Origin
from pacegate_runner.network.policy import Policy, Refusal
from pacegate_runner.network.settings import PROXY_URL, PackageSettings
from tests.support.tools import write_files

SECRET = "invented-secret"
BASIC = "Basic " + base64.b64encode(f"ci:{SECRET}".encode()).decode()
ENCODED = base64.b64encode(SECRET.encode()).decode()
HOST = "index.example.test"
ORIGIN = Origin("https", HOST, 443)
NOT_PUBLIC = """
    0.0.0.0 127.0.0.1 10.0.0.1 172.16.0.1 192.168.0.1 100.100.100.200 169.254.169.254 168.63.129.16 192.0.0.192
    198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:127.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1
    2002:a00:1:: 2001::1 fe80::1 fec0::1 fd00:ec2::254 ff0e::1 151.101.7.200 ::ffff:151.101.7.200 2a00:1:2:3::9
"""


def test_only_global_addresses_outside_the_machines_own_subnets_are_public():
    own = [ip_network("151.101.7.0/24"), ip_network("2a00:1:2:3::/64")]
    public = ["151.101.8.1", "2a00:1:2:4::9", "64:ff9b::151.101.8.1", "::ffff:151.101.8.1"]
    assert [each for each in (*NOT_PUBLIC.split(), *public) if addresses.is_public(ip_address(each), own)] == public


def test_the_route_keeps_the_addresses_that_were_checked_and_each_request_is_checked_again(monkeypatch):
    answers = iter([[ip_address("151.101.8.1")], [ip_address("127.0.0.1")]])
    monkeypatch.setattr(addresses, "resolve", lambda host: next(answers))

    assert Policy().route(ORIGIN).addresses == ["151.101.8.1"]
    with pytest.raises(Refusal):
        Policy().route(ORIGIN)


def test_an_index_in_a_subnet_that_no_proxy_names_is_reached_directly(monkeypatch):
    monkeypatch.setattr(addresses, "resolve", lambda host: [])
    policy = Policy(proxies={"https": "http://proxy:1", "no": ".example.test, 10.0.0.0/8,fd00::/8"})
    hosts = [HOST, "10.1.2.3", "fd00::5", "172.16.0.1", "index.other.test"]

    assert [each for each in hosts if policy.route(ORIGIN._replace(host=each), is_for_index=True).proxy] == hosts[3:]


@pytest.mark.parametrize(
    ("settings", "path", "authorization"),
    [
        ({"PIP_EXTRA_INDEX_URL": f"https://a.example.test/ https://ci:{SECRET}@{HOST}/simple"}, "/simple/", BASIC),
        ({"PIP_FIND_LINKS": f"/wheels https://ci:{SECRET}@{HOST}/wheels/"}, "/wheels/", BASIC),
        ({"UV_DEFAULT_INDEX": f"https://ci:{SECRET}@{HOST}/simple"}, "/simple/", BASIC),
        (
            {
                "UV_INDEX": f"my-own=https://{HOST}/s",
                "UV_INDEX_MY_OWN_USERNAME": "ci",
                "UV_INDEX_MY_OWN_PASSWORD": SECRET,
            },
            "/s/",
            BASIC,
        ),
        ({"GOPROXY": f"https://ci:{SECRET}@{HOST}/go,direct"}, "/go/", BASIC),
        ({"CONDA_CHANNELS": f"https://ci:{SECRET}@{HOST}/main,conda-forge"}, "/main/", BASIC),
        ({"npm_config_registry": f"https://{HOST}/", "npm_config__authToken": SECRET}, "/", f"Bearer {SECRET}"),
        ({"CARGO_REGISTRIES_X_INDEX": f"sparse+https://{HOST}/i/", "CARGO_REGISTRIES_X_TOKEN": SECRET}, "/i/", SECRET),
        ({"etc/pip.conf": f"[global]\nindex-url=https://ci:{SECRET}@{HOST}/simple\n"}, "/simple/", BASIC),
        ({"pip.conf": f"[global]\nextra-index-url:\n  https://ci:{SECRET}@{HOST}/s\n"}, "/s/", BASIC),
        ({"uv.toml": f'[[index]]\nurl = "https://ci:{SECRET}@{HOST}/simple"\n'}, "/simple/", BASIC),
        ({".condarc": f"channels:\n  - https://ci:{SECRET}@{HOST}/main\n"}, "/main/", BASIC),
        (
            {"PIP_INDEX_URL": f"https://{HOST}/s", ".netrc": f"machine {HOST}\nlogin ci\npassword {SECRET}"},
            "/s/",
            BASIC,
        ),
        (
            {".npmrc": f"@a:registry=https://{HOST}/n/\n//{HOST}/:_authToken=${{NPM_TOKEN}}\n", "NPM_TOKEN": SECRET},
            "/n/",
            f"Bearer {SECRET}",
        ),
        ({".npmrc": f"registry=https://{HOST}\n//{HOST}/:username=ci\n//{HOST}/:_password={ENCODED}\n"}, "/", BASIC),
        ({".yarnrc.yml": f'npmRegistryServer: "https://{HOST}"\nnpmAuthToken: {SECRET}\n'}, "/", f"Bearer {SECRET}"),
        (
            {
                ".cargo/config.toml": f'[registries.my-own]\nindex = "sparse+https://{HOST}/i/"\n',
                ".cargo/credentials.toml": f'[registries.my-own]\ntoken = "{SECRET}"\n',
            },
            "/i/",
            SECRET,
        ),
    ],
)
def test_a_login_goes_to_the_proxy_and_the_masks_and_not_to_the_job(tmp_path, settings, path, authorization):
    files = {name: text for name, text in settings.items() if "." in name}
    variables = {name: value for name, value in settings.items() if name not in files}
    read = PackageSettings(variables, [write_files(tmp_path, files)])
    given = str([read.public_variables, *(read.public_files.get(tmp_path / name, files[name]) for name in files)])

    assert Index(ORIGIN, path, authorization) in read.indexes
    assert (HOST in given, SECRET in given, ENCODED in given) == (True, False, False)
    assert read.passwords & {SECRET, ENCODED}


@pytest.mark.parametrize("host", ["https://git.example.test", "10.0.0.0/8", "*.example.test", "fd00::1"])
def test_an_allowed_host_that_would_never_match_is_refused_at_the_start(host):
    arguments = ["runner", "--server=http://127.0.0.1:0", f"--allow-host={host}"]
    done = CliRunner().invoke(app, arguments, env={"PACEGATE_RUNNER_TOKEN": "pgr_invented"})
    assert (done.exit_code, "--allow-host takes HOST or HOST:PORT" in done.output) == (2, True)


def test_a_conda_token_leaves_the_path_and_the_indexs_answers():
    read = PackageSettings({"CONDA_CHANNEL_ALIAS": f"https://{HOST}/t/{SECRET}/team"})
    (index,) = (each for each in read.indexes if each.origin == ORIGIN)

    assert (read.public_variables["CONDA_CHANNEL_ALIAS"], index.token_path) == (f"https://{HOST}/team", f"/t/{SECRET}")
    assert index.without_login(f'"https://a:b@{HOST}/t/{SECRET}/team/x"') == f'"https://{HOST}/team/x"'


def test_other_passwords_are_withheld_and_open_no_host(tmp_path):
    variables = {"HF_TOKEN": SECRET, "DB": f"postgres://a:{SECRET}@db/x", "SITE": f"https://a:{SECRET}@{HOST}/"}
    files = {"pip.conf": f"[global]\nproxy = ci:{SECRET}@proxy:1\n", ".npmrc": "proxy=false\n"}
    read = PackageSettings(variables | {"SOURCE": "ssh://git@host/x", "USE_PROXY": "1"}, [write_files(tmp_path, files)])

    assert read.public_variables == {"DB": "postgres://db/x", "SITE": f"https://{HOST}/", "SOURCE": "ssh://git@host/x"}
    assert read.public_files[tmp_path / "pip.conf"] == f"[global]\nproxy = {PROXY_URL}\n"
    assert read.proxies["tool"] == f"http://ci:{SECRET}@proxy:1"
    assert ORIGIN not in [each.origin for each in read.indexes]


def test_a_path_belongs_to_an_index_below_its_root_or_once_its_listing_links_to_it():
    matcher = IndexMatcher([index := Index(ORIGIN, "/team/+simple/", BASIC)])
    matcher.note_page(index, "/team/+simple/a/", '<a href="../../../root/a%2B1.whl#sha256=0"> <a href="/keys">')
    matcher.note_page(index, "/team/a/description", '<a href="/other/b.whl">')
    inside = ["/team/+f/a.whl", "/team/@scope%2fname", "/root/a+1.whl", "/root/a%2B1.whl.metadata"]
    outside = [
        "/keys",
        "/other/b.whl",
        "/teams",
        "/team/..;/x",
        "/team/%252e%252e/x",
        "/team/a%2f..%2f..",
        "/team/\\..",
    ]

    inside += ["/team/auth", "/team/auth/-/auth-1.tgz"]
    outside += ["/team/-/npm/v1/tokens", "/team/auth/scope", "/team//%61uth/scope", "/team/./auth/scope"]

    assert [each for each in inside + outside if matcher.find(ORIGIN, each)] == inside
    assert matcher.find(ORIGIN._replace(scheme="http"), inside[0]) is None
