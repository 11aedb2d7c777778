"""What every page has in common. A view returns plain data, which is served as HTML and, under /api/v1, as JSON."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from flask import Blueprint, Response, abort, render_template
from pydantic_core import to_json

from pacegate_bot.model.facts import Repository
from pacegate_bot.service.service import Service
from pacegate_bot.store.page_queries import KnownRepository, PageQueries
from pacegate_bot.web.pages.auth import SignIn

API = "/api/v1"
REPOSITORY = "/repos/<owner>/<name>"
NUMBER = f"int(max={2**63 - 1})"

Data = dict[str, Any]
View = Callable[..., Data]


class Site:
    """Registers views, and resolves a request's repository only if the visitor may see it."""

    def __init__(self, service: Service, blueprint: Blueprint) -> None:
        self.service = service
        self.blueprint = blueprint
        self.database = service.store.database
        self.queries = PageQueries(self.database)
        self.root = urlsplit(service.settings.public_url or "").path  # a proxy may serve us below a path
        self.auth = SignIn(service, self.root)

    def page(self, path: str, template: str) -> Callable[[View], View]:
        def register(view: View) -> View:
            self.blueprint.add_url_rule(path, view.__name__, lambda **given: render_template(template, **view(**given)))
            return self.json(path.rstrip("/") or "/repos")(view)

        return register

    def json(self, path: str) -> Callable[[View], View]:
        def register(view: View) -> View:
            def answer(**given: Any) -> Response:
                return Response(to_json(view(**given), inf_nan_mode="null"), mimetype="application/json")

            self.blueprint.add_url_rule(API + path, f"{view.__name__}_json", answer)
            return view

        return register

    def repository(self, owner: str, name: str) -> Repository:
        full_name = f"{owner}/{name}".replace("\0", "")
        if not (found := self.queries.repositories(named=full_name)):
            self.auth.ask_about_unknown(full_name)
        return self._visible(found)

    def repository_of_build(self, build_id: int) -> Repository:
        return self._visible(self.queries.repositories(having=build_id))

    def _visible(self, found: list[KnownRepository]) -> Repository:
        """Returns the repository if the visitor may see it. The 404 does not reveal whether it exists."""
        if not found or not self.auth.may_see(found[0]):
            abort(404, "There is nothing here, or it belongs to a private repository that you cannot read.")
        return found[0].repository


def about(repository: Repository) -> Data:
    name = repository.full_name
    return {"name": name, "private": repository.private, "path": f"/repos/{name}", "github_url": repository.html_url}
