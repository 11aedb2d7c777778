"""The stand-in's REST API, with a module of routes for each subject."""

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
    reviews,
)

routes = Blueprint("rest", __name__)
for subject in (actions, apps, checks, comments, contents, issues, merges, people, protection, pulls, reviews):
    routes.register_blueprint(subject.routes)
