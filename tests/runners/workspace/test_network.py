"""What an untrusted job can reach, and which passwords it gets.

Every server is the test's own. Any address but loopback exists only in a network namespace that the test has made.
"""

import hashlib
import os
import shutil
import socket
import uuid
from contextlib import ExitStack
from dataclasses import replace

import pytest

from pacegate.playground.github.bare import Edit, Entry
from pacegate.playground.github.branches import Branches
from pacegate_runner.workspace import seccomp
from tests.support.namespaces import in_own_namespaces
from tests.support.package_servers import (
    BASIC,
    LOGIN,
    WHEEL,
    Certificates,
    forget_the_machines_settings,
    forward_proxy,
    index,
    listening,
    site,
)
from tests.support.podman import BARE, WITH_PYTHON
from tests.support.scene import config
from tests.support.tools import ROOT, require, write_files

PUBLIC, CAMPUS = "93.184.216.34", "151.101.7.9"
NETWORK = f"""
ip route add local {PUBLIC} dev lo
for address in 10.1.2.3/24 169.254.169.254/32 {CAMPUS}/24 fd00::5/64; do ip address add $address dev lo; done
printf '%s\\n' '127.0.0.1 localhost loopback.example.org' '{PUBLIC} public.example.org both.example.org' \\
    '10.1.2.3 private.example.org both.example.org index.example.org' 'fd00::5 six.example.org' >hosts
chmod 644 hosts; mount --bind hosts /etc/hosts
"""
# Prints, for each address, the answer or the word "refused". It tries the proxy if there is one, and then without it.
PROBE = """import sys, urllib.request as u
def get(url, *handlers):
    try:
        return u.build_opener(*handlers).open(url, timeout=30).read().decode()
    except OSError:
        return None
u.proxy_bypass = lambda host: False
for url in sys.argv[1:]:
    print(get(url) or get(url, u.ProxyHandler({})) or "refused")
"""
INSTALL = "pip install -q tiny 2>&1 && python -c 'import tiny'"
INSTALLED = "tiny is installed"
LOOK_FOR_PASSWORDS = "env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null | tr '\\0' ' ' || true"


@pytest.fixture(autouse=True)
def own_settings(monkeypatch):
    forget_the_machines_settings(monkeypatch)


def probe(workshop, urls, **keys):
    done = workshop.run("true", setup=f'python -c "$PROBE" {" ".join(map(repr, urls))}', env={"PROBE": PROBE}, **keys)
    assert done.problem is None, done.log
    return done.lines


@pytest.mark.long
@in_own_namespaces("bwrap", prepare=NETWORK)
def test_an_untrusted_job_reaches_public_hosts_and_those_that_are_allowed_and_no_others(
    workshop, tmp_path, monkeypatch
):
    certificates = Certificates(tmp_path, "public.example.org")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificates.file))
    private = ("127.0.0.1", "10.1.2.3", "169.254.169.254", CAMPUS, "::1", "fd00::5")
    with ExitStack() as stack:
        stack.enter_context(listening(site("public"), PUBLIC, 8000))
        stack.enter_context(listening(site("public"), PUBLIC, 8443, certificates))
        inner = [stack.enter_context(listening(site("private"), host, 8000)) for host in private]
        hosts = [f"[{host}]" if ":" in host else host for host in private]
        hosts += ["localhost", "0.0.0.0", "2130706433", "0x7f.1", "[::ffff:10.1.2.3]"]
        hosts += [f"{name}.example.org" for name in ("loopback", "private", "six")]
        closed = [f"http://{host}:8000/" for host in hosts]
        closed += [f"http://{PUBLIC}:8000/to/{url}" for url in closed[:3]]
        public = [f"http://{PUBLIC}:8000/", "http://public.example.org:8000/", "https://public.example.org:8443/"]

        assert probe(workshop, closed, trusted=True) == ["private"] * len(closed)
        for server in inner:
            server.seen.clear()
        closed += ["http://both.example.org:8000/", "https://private.example.org:8000/"]
        assert probe(workshop, public + closed) == ["public"] * len(public) + ["refused"] * len(closed)
        assert [server.seen for server in inner] == [[]] * len(inner)

        workshop.grant(hosts=("private.example.org:8000", "six.example.org:1"))
        named = [f"http://{name}.example.org:8000/" for name in ("private", "six")]
        assert probe(workshop, named) == ["private", "refused"]


@pytest.mark.long
@in_own_namespaces("bwrap", prepare=NETWORK)
def test_pip_installs_from_a_private_index_whose_password_and_other_pages_stay_out_of_reach(
    workshop, tmp_path, monkeypatch
):
    certificates, url = Certificates(tmp_path, "index.example.org"), "https://index.example.org:8443"
    monkeypatch.setenv("PIP_CERT", str(certificates.file))
    monkeypatch.setenv("PIP_INDEX_URL", f"https://{LOGIN}@index.example.org:8443/team/simple")
    with listening(index(BASIC), "10.1.2.3", 8443, certificates) as server:
        upload = f"import urllib.request as u; u.urlopen('{url}/team/simple/tiny/', b'upload')"
        done = workshop.run(LOOK_FOR_PASSWORDS, setup=f'{INSTALL}; {LOOK_FOR_PASSWORDS}; ! python -c "{upload}"')
        assert (done.problem, done.lines[0]) == (None, INSTALLED), done.log
        assert f"PIP_INDEX_URL={url}/team/simple" in done.lines
        assert "invented" not in done.log
        assert "» Refused index.example.org:8443, which is open only for downloads" in done.log

        beyond = ("account/keys", "team/../account/keys", "team/%2e%2e/account/keys", "files/other-teams-1.0.tar.gz")
        assert probe(workshop, [f"{url}/{path}" for path in beyond]) == ["refused"] * len(beyond)
        assert server.seen == [("GET", "/team/simple/tiny/", BASIC), ("GET", f"/files/{WHEEL}", BASIC)]

        monkeypatch.delenv("PIP_CERT")  # now the index's certificate proves nothing, so it must not get the password
        server.seen.clear()
        assert "CERTIFICATE_VERIFY_FAILED" in workshop.run("true", setup=INSTALL).log
        assert server.seen == []


@pytest.mark.long
@in_own_namespaces("bwrap", prepare=NETWORK)
def test_the_operators_proxy_is_used_with_its_password_and_not_for_private_hosts(workshop, tmp_path, monkeypatch):
    certificates = Certificates(tmp_path, "far.example.org", "packages.example.org")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificates.file))
    monkeypatch.setenv("PIP_INDEX_URL", f"https://{LOGIN}@packages.example.org/team/simple")
    with (
        listening(site("far"), certificates=certificates) as far,
        listening(index(BASIC), certificates=certificates) as packages,
        listening(forward_proxy({"far.example.org:443": far.port, "packages.example.org:443": packages.port})) as proxy,
    ):
        for name in ("http_proxy", "HTTPS_PROXY"):
            monkeypatch.setenv(name, f"{LOGIN}@127.0.0.1:{proxy.port}")
        done = workshop.run(LOOK_FOR_PASSWORDS, setup=f"{INSTALL}; {LOOK_FOR_PASSWORDS}")
        assert (done.problem, done.lines[0], "invented" in done.log) == (None, INSTALLED, False), done.log

        proxy.seen.clear()
        closed = ("10.1.2.3", "private.example.org", "wiki", "db.internal", "a.localhost", "far.example.org:8000")
        urls = ["https://far.example.org/", "http://far.example.org/", *(f"http://{host}/" for host in closed)]
        assert probe(workshop, urls) == ["far", "proxied far.example.org", *["refused"] * len(closed)]
        assert len(proxy.seen) == 2


def test_an_untrusted_job_installs_from_an_index_on_loopback_and_reaches_no_other_socket(workshop, monkeypatch):
    name = f"\\0pacegate-{uuid.uuid4().hex}"
    abstract = f"""python -c 'import socket as s; print(s.socket(s.AF_UNIX).connect_ex("{name}") == 0)'"""
    with (
        listening(index(BASIC)) as packages,
        listening(site("private")) as other,
        socket.socket(socket.AF_UNIX) as server,
    ):
        server.bind(name.replace("\\0", "\0"))
        server.listen()
        monkeypatch.setenv("PIP_INDEX_URL", f"http://{LOGIN}@localhost:{packages.port}/team/simple")
        look = f'{abstract}; python -c "$PROBE" http://127.0.0.1:{other.port}/'
        done = workshop.run("true", setup=f"{INSTALL}; {look}", env={"PROBE": PROBE})
        assert done.lines == [INSTALLED, "False", "refused"], done.log
        assert f"» Refused 127.0.0.1:{other.port}, which is not a public address" in done.log
        assert workshop.run("true", setup=look, env={"PROBE": PROBE}, trusted=True).lines == ["True", "private"]


@pytest.mark.long
def test_an_https_index_works_with_an_old_python_a_long_work_folder_and_an_odd_name_beside_it(
    workshop, tmp_path, monkeypatch
):
    certificates = Certificates(tmp_path, "localhost")
    old_python = write_files(tmp_path / "old", {"sitecustomize.py": "import os; vars(os).pop('memfd_create', None)"})
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(old_python), str(ROOT)]))
    monkeypatch.delattr(os, "memfd_create", raising=False)
    seccomp.filter_file.cache_clear()
    workshop.work_dir /= "long" * 30
    workshop.work_dir.mkdir()
    with listening(index(BASIC), certificates=certificates) as server:
        monkeypatch.setenv("PIP_CERT", str(certificates.file))
        monkeypatch.setenv("PIP_INDEX_URL", f"https://{LOGIN}@localhost:{server.port}/team/simple")
        monkeypatch.setenv("PIP_UNUSED_MIRROR", "https://old_index.example.test/")
        done = workshop.run("true", setup=f"{INSTALL}; grep ' /pacegate/proxy ' /proc/self/mountinfo")

    assert (done.problem, done.lines[0]) == (None, INSTALLED), done.log
    assert workshop.work_dir.name in done.lines[1]  # where an engine's daemon sees it too


@pytest.mark.long
def test_mounted_config_files_work_without_their_passwords(workshop, tmp_path, monkeypatch):
    require(shutil.which("npm", path="/usr/bin:/usr/local/bin"), "npm")
    certificates = Certificates(tmp_path, "localhost")
    with listening(index(BASIC, "Bearer invented-token"), certificates=certificates) as server:
        host = f"localhost:{server.port}"
        files = {
            "pip.conf": f"[global]\nindex-url = https://{host}/team/simple\n# https://ci:invented-old@{host}/\n",
            "netrc": "machine localhost login ci password invented/pass@word\n",
            "npmrc": f"registry=https://{host}/npm/\n//{host}/npm/:_authToken=invented-token\nupdate-notifier=false\n",
        }
        folder = write_files(tmp_path / "settings", files)
        variables = {"PIP_CONFIG_FILE": "pip.conf", "NETRC": "netrc", "NPM_CONFIG_USERCONFIG": "npmrc"}
        for name, value in {**variables, "PIP_CERT": certificates.file}.items():
            monkeypatch.setenv(name, str(folder / value))
        workshop.machine = replace(workshop.machine, pass_env=tuple(variables))
        setup = f"""{INSTALL}; npm install --silent --no-audit tiny; node -e 'require("tiny")'; cat {folder}/*"""
        for mounts in ([folder], [folder / name for name in files]):
            workshop.grant(mounts=tuple(mounts))
            done = workshop.run(f"cat {folder}/*", setup=setup)
            assert (done.problem, done.lines[:2], "invented" in done.log) == (None, [INSTALLED] * 2, False), done.log
        assert "invented-token" in workshop.run(f"cat {folder}/*", trusted=True).log


@pytest.mark.long
def test_an_untrusted_container_has_the_same_network_and_no_password_from_the_engine(workshop, podman, monkeypatch):
    with listening(index(BASIC)) as packages, listening(site("private")) as other:
        monkeypatch.setenv("PIP_INDEX_URL", f"http://{LOGIN}@127.0.0.1:{packages.port}/team/simple")
        monkeypatch.setenv("ftp_proxy", f"http://{LOGIN}@127.0.0.1:{other.port}")
        setup = f"""exec 3<>/dev/tcp/127.0.0.1/{packages.port} 4<>/dev/tcp/127.0.0.1/31280
            printf 'GET /team/simple/tiny/ HTTP/1.0\\r\\n\\r\\n' >&3; head -1 <&3
            printf 'GET http://127.0.0.1:{other.port}/ HTTP/1.0\\r\\n\\r\\n' >&4; head -1 <&4
            (: </dev/tcp/127.0.0.1/{other.port}) 2>/dev/null || echo refused; env; cat /proc/1/environ"""
        done = workshop.run("env", setup='eval "$SETUP"', env={"SETUP": setup}, image=WITH_PYTHON)
        assert done.lines[:3] == ["HTTP/1.1 200 OK", "HTTP/1.1 403 Forbidden", "refused"], done.log
        assert (done.problem, "invented" in done.log, other.seen) == (None, False, [])

        without_python = workshop.run("true", setup="cat /proc/net/tcp", image=BARE)
        assert f"0100007F:{31280:04X}" in without_python.log


@pytest.mark.long
def test_an_untrusted_job_does_not_choose_an_image(workshop, podman):
    assert workshop.run("true", image=BARE, advisory=True, trusted=True).problem is None
    assert "may not have an image" in workshop.run("true", image=BARE, advisory=True).problem


@pytest.mark.long
def test_a_cache_that_was_made_with_a_password_is_not_restored_for_an_untrusted_job(workshop, tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", f"https://{LOGIN}@index.example.test/simple")
    workshop.machine = replace(workshop.machine, cache_dir=tmp_path / "cache")
    keys = {"setup": "mkdir -p kept; echo $PIP_INDEX_URL >>kept/log", "cache": ("kept",)}

    assert workshop.run("cat kept/log", trusted=True, **keys).log.count("invented") == 2
    assert workshop.run("cat kept/log", **keys).lines == ["https://index.example.test/simple"] * 2


@pytest.mark.long
@in_own_namespaces("bwrap", prepare=NETWORK)
def test_bodies_of_any_size_pass_through_whole(workshop, monkeypatch):
    sizes = {"/simple/small": 10, "/simple/large": 2**20, "/simple/huge": 33 * 2**20}
    script = f"""import sys, urllib.request as u
print([len(u.urlopen(sys.argv[1] + path).read()) for path in {list(sizes)}])
print(len(u.urlopen("http://{PUBLIC}:8000/", b"x" * 2**20).read()))"""
    with (
        listening(lambda request: (200, {"Content-Type": "text/html"}, b"x" * sizes[request.path])) as packages,
        listening(site(""), PUBLIC, 8000),
    ):
        monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{packages.port}/simple")
        done = workshop.run("true", setup=f'python -c "$GET" http://127.0.0.1:{packages.port}', env={"GET": script})

    assert done.lines == [str(list(sizes.values())), str(2**20)]


@pytest.mark.long
def test_a_proxy_that_dies_is_the_runners_fault(workshop, monkeypatch):
    monkeypatch.setattr("pacegate_runner.network.launch.__package__", "runners.absent")
    result = workshop.run("true", setup="timeout 60 cat </dev/tcp/127.0.0.1/31280").result
    assert (result.is_runners_fault, "proxy ended early" in result.problem) == (True, True)


def test_a_trusted_job_gets_passwords_but_no_log_or_comment_shows_them(make_scene, monkeypatch):
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", f"https://{LOGIN}@a.example.test/ https://invented-token@b.example.test/")
    monkeypatch.setenv("ftp_proxy", "ci:pw@proxy.example.test:3128")
    show = "echo $PIP_EXTRA_INDEX_URL $ftp_proxy pw; echo ${#ftp_proxy}; echo invented/pass'@'word | cat"
    job = {"run": "bash show.sh; echo ${MIRROR%@*}; false", "secrets": ["MIRROR"]}
    scene = make_scene({**config(unit=job), "show.sh": show})
    scene.harness.secrets["MIRROR"], scene.run_jobs = "https://ci:invented-secret@c.example.test/", True
    scene.open("ana")

    masked = "https://ci:***@a.example.test/ https://***@b.example.test/ ci***proxy.example.test:3128 pw\n29\n***\n"
    assert f"{masked}https://ci:***\n" in scene.log()
    assert scene.said("BUILD FAILED")
    assert not scene.said("invented")


@pytest.mark.parametrize(("author", "is_reached"), [("ana", True), ("zed", False)])
def test_the_runner_fetches_no_untrusted_submodule_from_a_private_host(make_scene, monkeypatch, author, is_reached):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    scene = make_scene(config(unit={"run": "true", "submodules": True}), run_jobs=True)
    library = scene.hub.create_repository(scene.world.repository.owner, "lib")
    with scene.hub.hooks.held():
        link = Entry("160000", Branches(scene.hub, library).land(scene.who("root"), Edit({"x": "x"})).encode())
    with listening(lambda request: (404, {}, b"")) as server:
        urls = {"a": "../lib.git", "b": f"http://127.0.0.1:{server.port}/b.git"}
        modules = "".join(f'[submodule "{name}"]\npath = {name}\nurl = {url}\n' for name, url in urls.items())
        scene.open(author, {".gitmodules": modules, "a": link, "b": link})
        scene.comment("bo", "/ok-to-test")

    assert bool(server.seen) == is_reached
    assert ("Failed to clone 'a'" in scene.log(), "Failed to clone 'b'" in scene.log()) == (False, True), scene.log()


@pytest.mark.parametrize(("author", "is_reached"), [("ana", True), ("rita", False)])
@pytest.mark.long
def test_an_untrusted_job_does_not_choose_the_lfs_server(make_scene, author, is_reached):
    require(shutil.which("git-lfs"), "git-lfs")
    jobs = config(unit={"run": "grep real weights", "lfs": True})
    scene = make_scene(jobs, run_jobs=True, private=True, token_of="root")
    oid = hashlib.sha256(content := b"real weights\n").hexdigest()
    scene.world.repository.large_files[oid] = content
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {len(content)}\n"
    with listening(lambda request: (404, {}, b"")) as server:
        elsewhere = f"[lfs]\nurl = http://127.0.0.1:{server.port}/"
        scene.open(
            author, {".gitattributes": "weights filter=lfs -text\n", "weights": pointer, ".lfsconfig": elsewhere}
        )
        scene.comment("bo", "/ok-to-test")

    assert (bool(server.seen), bool(scene.said("BUILD PASSED"))) == (is_reached, not is_reached), scene.log()
