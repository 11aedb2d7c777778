"""GitHub's published schemas and example webhooks. Run this file to fetch them from npm; they are not committed."""

import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

FOLDER = Path(__file__).parents[3] / ".cache/github-schemas"
TOOLS = FOLDER.with_name("github-tools")  # from `make github-tools`
FILES = {
    "rest-24.json": ("@octokit/openapi@24.0.0", "generated/api.github.com.json"),
    "graphql-16.graphql": ("@octokit/graphql-schema@16.0.0", "schema.graphql"),
    "webhooks-7.json": ("@octokit/webhooks-schemas@7.6.1", "schema.json"),
    "examples-7.json": ("@octokit/webhooks-examples@7.6.1", "api.github.com/index.json"),
}


def fetch():
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name, (package, member) in FILES.items():
        if (FOLDER / name).exists():
            continue
        with tempfile.TemporaryDirectory() as scratch:
            subprocess.run(["npm", "pack", "--silent", package], cwd=scratch, check=True, stdout=subprocess.DEVNULL)
            with tarfile.open(next(Path(scratch).glob("*.tgz"))) as archive:
                (FOLDER / name).write_bytes(archive.extractfile(f"package/{member}").read())


if __name__ == "__main__":
    if shutil.which("npm"):
        fetch()
    else:
        print("npm is not installed, so the contract tests will be skipped.")
