"""Builds the URLs that comments link to, on GitHub and on the service's own pages."""

from dataclasses import dataclass
from urllib.parse import quote

from pacegate_bot.messages.markdown import code, link
from pacegate_bot.model.builds import Build, Job
from pacegate_bot.model.facts import Repository
from pacegate_bot.settings.config import INHERITED


@dataclass(frozen=True)
class Links:
    """The URLs for one repository. A link to the service is None if it has no public URL or does not serve the page."""

    repository: Repository
    public_url: str | None
    has_sign_in: bool = False  # a private repository has pages only with sign-in
    private_mode: bool = False  # public repositories need sign-in too

    def file(self, branch: str, path: str, line: int | None = None) -> str:
        url = self.repository.html_url
        if path.startswith(INHERITED):
            url, branch, path = f"{url.rpartition('/')[0]}/.github", "HEAD", path.removeprefix(INHERITED)
        return f"{url}/blob/{quote(branch)}/{quote(path)}" + (f"#L{line}" if line else "")

    @property
    def email_settings(self) -> str:
        return f"{self.repository.html_url.removesuffix(self.repository.full_name)}settings/emails"

    def to_commits(self, old: str, new: str) -> str:
        """Return a Markdown link to the commits between the two."""
        return link(code(f"{old[:7]}..{new[:7]}"), f"{self.repository.html_url}/compare/{old}...{new}")

    def difference(self, old: str, new: str) -> str:
        """Return the URL of a two-dot diff, which compares the trees and so still works after a force-push."""
        return f"{self.repository.html_url}/compare/{old}..{new}"

    def help(self, topic: str) -> str | None:
        return f"{self.public_url}/help#{topic}" if self.public_url else None

    def build(self, build_id: int) -> str | None:
        return self._page(f"builds/{build_id}")

    def pull(self, number: int) -> str | None:
        return self._page(f"repos/{self.repository.full_name}/pulls/{number}")

    def _page(self, path: str) -> str | None:
        is_served = self.public_url and (self.has_sign_in or not (self.repository.private or self.private_mode))
        return f"{self.public_url}/{path}" if is_served else None

    def within(self, build: Build) -> "BuildLinks":
        return BuildLinks(self, build.id, build.head_sha)


@dataclass(frozen=True)
class BuildLinks:
    """The links in the report of one build."""

    links: Links
    build_id: int
    head_sha: str

    def line(self, path: str, line: int) -> str:
        """Return the URL of a line in the head commit."""
        return f"{self.links.repository.html_url}/blob/{self.head_sha}/{quote(path)}#L{line}"

    def to_build(self, build_id: int | None = None) -> str:
        """Return a Markdown link to this build, or to another."""
        return link(f"build {build_id or self.build_id}", self.links.build(build_id or self.build_id))

    def job(self, job: Job) -> str | None:
        page = self.links.build(self.build_id)
        return page and f"{page}#job-{job.id}"

    def artifact(self, job: Job, name: str) -> str | None:
        page = self.links.build(self.build_id)
        return page and f"{page}/artifacts/{job.id}/{quote(name)}"
