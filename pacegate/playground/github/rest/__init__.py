"""The REST routes, a module for each subject."""

from flask import Blueprint

from pacegate.playground.github.rest import (
    actions,
    apps,
    checks,
    comments,
    contents,
    issues,
    merges,
    people,
    protection,
    pulls,
)

routes = Blueprint("rest", __name__)
for subject in (actions, apps, checks, comments, contents, issues, merges, people, protection, pulls):
    routes.register_blueprint(subject.routes)
