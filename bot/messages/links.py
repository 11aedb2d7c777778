"""Where comments point. With no public address there are no links to the service, rather than dead ones."""

from dataclasses import dataclass
from urllib.parse import quote

from bot.model.facts import Repository
from bot.settings.config import INHERITED


@dataclass(frozen=True)
class Links:
    repository: Repository
    public_url: str | None

    def file(self, branch: str, path: str, line: int | None = None) -> str:
        url = self.repository.html_url
        if path.startswith(INHERITED):
            url, branch, path = f"{url.rpartition('/')[0]}/.github", "HEAD", path.removeprefix(INHERITED)
        return f"{url}/blob/{quote(branch)}/{quote(path)}" + (f"#L{line}" if line else "")

    def between(self, old: str, new: str) -> str:
        return f"{self.repository.html_url}/compare/{old}...{new}"

    def difference(self, old: str, new: str) -> str:
        """Tree against tree, which still makes sense after a force-push."""
        return f"{self.repository.html_url}/compare/{old}..{new}"

    def help(self, topic: str) -> str | None:
        return f"{self.public_url}/help#{topic}" if self.public_url else None

    def build(self, build_id: int) -> str | None:
        if self.public_url is None or self.repository.private:
            return None
        return f"{self.public_url}/builds/{build_id}"
