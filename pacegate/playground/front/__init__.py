"""The stand-in GitHub's web pages, for `pacegate demo --serve`. A visitor can comment and push as any of the people."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

from flask import Blueprint, Response, abort, redirect, render_template, request
from flask.typing import ResponseReturnValue
from markupsafe import Markup

from pacegate.playground.github.bare import Edit
from pacegate.playground.github.conversation import Conversation
from pacegate.playground.github.sign_in import VISITOR_COOKIE
from pacegate.playground.github.state import Pull, Refusal
from pacegate.playground.rehearsal import annotations_on, status_on
from pacegate.playground.world import World
from pacegate_bot.commands.visible import HTML_COMMENT
from pacegate_bot.web.pages.filters import as_html

_FOLD = re.compile(r"<p>&lt;details&gt;&lt;summary&gt;(.*)&lt;/summary&gt;</p>")


def _rendered(body: str) -> Markup:
    html = _FOLD.sub(r"<details><summary>\1</summary>", as_html(HTML_COMMENT.sub("", body)))
    return Markup(html.replace("<p>&lt;/details&gt;</p>", "</details>"))


@dataclass
class Front:
    world: World
    people: Mapping[str, str]  # each login's description; the first opens the pull requests
    commits: Mapping[str, Callable[[], Edit]]  # by button label; the first starts a pull request
    pages_url: str = ""
    is_open: bool = True  # whether visitors can act, or only watch
    _pushes: dict[int, list[dict[str, Any]]] = field(default_factory=dict)

    def open_pull(self) -> Conversation:
        edit = next(iter(self.commits.values()))()
        return self.world.branches.open_pull(self.world.hub.account(next(iter(self.people))), edit, edit.message)

    def blueprint(self) -> Blueprint:
        routes = Blueprint(
            "front", __name__, template_folder="templates", static_folder="static", static_url_path="/front"
        )
        home = f"/{self.world.repository.full_name}"
        for path in ("/", home):
            routes.get(path)(self._newest)
        for kind in ("pull", "issues"):
            routes.get(f"{home}/{kind}/<int:number>")(self._conversation)
        routes.post(f"{home}/pull/<int:number>")(self._act)
        routes.get(f"{home}/commit/<sha>")(self._commit)
        routes.get(f"{home}/compare/<span>")(self._compare)
        routes.get(f"{home}/blob/<branch>/<path:path>")(self._file)
        routes.get("/pacegate.css")(self._style)
        routes.add_app_template_filter(_rendered, "comment")
        routes.context_processor(lambda: {"front": self, "repository": self.world.repository})
        return routes

    def _style(self) -> Response:
        return Response(files("pacegate_bot.web").joinpath("static/pacegate.css").read_text(), mimetype="text/css")

    def _newest(self) -> ResponseReturnValue:
        pulls = [each.number for each in self.world.repository.issues.values() if isinstance(each, Pull)]
        if not pulls:
            return render_template("text.html", title="Starting", text="Please reload in a moment.")
        return redirect(f"/{self.world.repository.full_name}/pull/{pulls[-1]}")

    def _find(self, number: int) -> Conversation:
        issue = self.world.repository.issues.get(number) or abort(404)
        return Conversation(self.world.hub, self.world.repository, issue)

    def _conversation(self, number: int, refusal: str = "") -> str:
        conversation = self._find(number)
        issue, repository = conversation.issue, conversation.repository
        head = issue.head_sha if isinstance(issue, Pull) else None
        return render_template(
            "conversation.html",
            issue=issue,
            head=head,
            events=sorted([*map(vars, issue.comments), *self._pushes.get(number, ())], key=lambda each: each["id"]),
            status=status_on(conversation),
            checks={run.name: run for run in repository.check_runs if run.head_sha == head}.values(),
            annotations=[
                each | {"check": name, "code": self._line(head, each)} for name, each in annotations_on(conversation)
            ],
            visitor=request.cookies.get(VISITOR_COOKIE),
            refusal=refusal,
        )

    def _line(self, sha: str | None, annotation: Mapping[str, Any]) -> str:
        """Return the annotated line's code. GitHub accepts an annotation on a line that does not exist."""
        found = self.world.hub.bares[self.world.repository.full_name].find(sha or "", annotation["path"])
        lines = found.content.decode(errors="replace").split("\n") if found else []
        return "".join(lines[annotation["start_line"] - 1 : annotation["start_line"]])

    def _act(self, number: int) -> ResponseReturnValue:
        """Handle the form. Cross-site posts are rejected, since a pushed commit runs on this machine."""
        if urlsplit(request.origin or "").netloc != urlsplit(self.world.hub.url).netloc or not self.is_open:
            abort(403)
        conversation, form = self._find(number), request.form
        who = self.world.hub.account(form["who"]) if form["who"] in self.people else abort(400)
        try:
            if "open" in form:
                conversation = self.open_pull()
            elif make := self.commits.get(form.get("push", "")):
                self._push(conversation.pull, make())
            else:
                conversation.comment(who, form["body"])
        except Refusal as refusal:
            return self._conversation(number, str(refusal)), refusal.status
        response = redirect(f"/{self.world.repository.full_name}/pull/{conversation.issue.number}#act", 303)
        response.set_cookie(VISITOR_COOKIE, who.login, samesite="Lax")
        return response

    def _push(self, pull: Pull, edit: Edit) -> None:
        if not pull.is_open:
            raise Refusal(422, f"This pull request is {pull.state}, so a push would not reach it. Open a new one.")
        author = self.world.hub.account(next(iter(self.people)))
        self.world.branches.push(author, pull, edit)
        pushed = {"id": self.world.hub.new_id(), "author": author, "sha": pull.head_sha, "message": edit.message}
        self._pushes.setdefault(pull.number, []).append(pushed)

    def _commit(self, sha: str) -> str:
        return self._shown(f"Commit {sha[:7]}", sha, r"[0-9a-f]{7,40}")

    def _compare(self, span: str) -> str:
        return self._shown("What changed", span.replace("...", ".."), r"[0-9a-f]{7,40}\.\.[0-9a-f]{7,40}")

    def _shown(self, title: str, revisions: str, pattern: str) -> str:
        bare = self.world.hub.bares[self.world.repository.full_name]
        return render_template(
            "text.html", title=title, text=bare.show(revisions) if re.fullmatch(pattern, revisions) else abort(404)
        )

    def _file(self, branch: str, path: str) -> str:
        found = self.world.hub.bares[self.world.repository.full_name].find(branch, path) or abort(404)
        return render_template("text.html", title=path, text=found.content.decode(errors="replace"))
