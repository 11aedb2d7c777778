"""A public repository's jobs, on a GitHub that refuses anonymous git."""

import hashlib
import shutil

import pytest

from tests.runners.agent.test_private_repositories import EVERYONE, submodule
from tests.support.scene import config
from tests.support.tools import require

pytestmark = pytest.mark.long

either_identity = pytest.mark.parametrize("token_of", [None, "root"], ids=["App", "personal token"])


@either_identity
@pytest.mark.parametrize("switch", ["refuses_anonymous_git", "private_mode"])
def test_an_untrusted_job_gets_code_submodules_and_large_files_but_no_token(make_scene, token_of, switch):
    require(shutil.which("git-lfs"), "git-lfs")
    run = "grep real weights && cat lib/x && env && cat .git/config .git/modules/lib/config"
    inherited = config(unit={"run": run, "submodules": True, "lfs": True})
    scene = make_scene(
        organization_files=inherited, token_of=token_of, enterprise=switch == "private_mode", run_jobs=True
    )
    setattr(scene.hub.roughness, switch, True)
    oid = hashlib.sha256(content := b"real weights\n").hexdigest()
    scene.world.repository.large_files[oid] = content
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {len(content)}\n"
    scene.harness.start_service()
    scene.open("zed", submodule(scene) | {".gitattributes": "weights filter=lfs -text\n", "weights": pointer})
    scene.comment("ana", "/ok-to-test")

    assert scene.said("BUILD PASSED"), scene.log()
    assert "the library's contents" in scene.log()
    assert not any(secret in scene.log() for secret in (*scene.hub.tokens, "Authorization", "pgj_", "pgr_"))


@either_identity
def test_a_public_repositorys_job_gets_no_private_submodule(make_scene, token_of):
    scene = make_scene(config(unit={"run": "cat lib/x", "submodules": True}), token_of=token_of, run_jobs=True)
    scene.open("cy", submodule(scene, EVERYONE))

    assert scene.said("BUILD FAILED")
    assert "the library's contents" not in scene.log()


def test_a_runner_fetches_anonymously_while_github_issues_no_token(make_scene):
    scene = make_scene(config(unit={"run": "true"}), run_jobs=True)
    scene.fail("access_tokens", times=100)
    scene.open("ana")

    assert scene.said("BUILD PASSED"), scene.log()
