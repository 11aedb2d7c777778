"""Who did what, on a pull request's page, in a real Chromium."""

from playwright.sync_api import expect
from sqlalchemy import select, update

from pacegate_bot.store.tables import entries
from tests.support.scene import config, configured


def shown(scene, page):
    page.goto(f"{scene.harness.url}/repos/playground/project/pulls/1")
    lines = page.locator("#record li > span:first-child").all_inner_texts()[1:]
    return [" ".join(each.replace(f"at {scene.head[:7]}", "").split()) for each in lines]


def test_each_command_is_shown_as_it_was_given_and_an_older_entry_claims_no_direction(make_scene, page):
    scene = make_scene(config(unit={"run": "x"}), labels=["bug", "kind/bug", "lifecycle/stale"])
    scene.open("cy")
    given = [
        *("/assign @ana", "/unassign @ana", "/cc @ana", "/uncc @ana", "/label bug", "/remove-label bug", "/kind bug"),
        *("/remove-kind bug", "@pacegate add [bug]", "@pacegate remove [bug]", "@pacegate update [bug]"),
        *("/lifecycle stale", "/remove-lifecycle stale", "/cherry-pick v1", "/cherry-pick cancel v1", "@pacegate help"),
    ]
    scene.comment("bo", "\n".join([*given, "/label kind/bug, unheard-of", "/cancel", "/test all"]))
    done = [*given, "/label kind/bug", "/cancel", "/test all"]
    assert shown(scene, page) == [f"bo {each}" for each in done]

    with scene.store.database.writing() as connection:  # released versions stored only the id
        for row in connection.execute(select(entries)).all():
            connection.execute(update(entries).filter_by(id=row.id).values(command=row.command.split()[0]))
    assert shown(scene, page)[1:6:2] == [
        "bo /assign or /unassign @ana",
        "bo /cc or /uncc @ana",
        "bo added or removed labels: bug",
    ]


def test_a_refused_cancel_is_marked_and_a_merged_pull_request_names_its_merge_commit(make_scene, page):
    scene = make_scene(configured(merge={"method": "squash"}))
    scene.open("zed")
    for login, words in (
        ("bo", "/hold"),
        ("zed", "/unhold\n/hold\n/unhold"),
        ("bo", "/unhold\n/approve cancel\n/cherry-pick cancel"),
        ("ana", "/approve\n/approve cancel"),
    ):
        scene.comment(login, words)
    assert shown(scene, page) == [
        *("bo /hold", "zed /unhold no effect", "zed /hold", "zed /unhold", "bo /unhold"),
        *("bo /approve cancel no effect", "bo /cherry-pick cancel no effect", "ana /approve", "ana /approve cancel"),
    ]

    scene.comment("ana", "/lgtm\n/approve")
    page.reload()
    merged_as = scene.world.repository.branches["main"]
    assert merged_as != scene.head
    expect(page.locator(f".lead a[href$='/commit/{merged_as}']")).to_have_text(merged_as[:7])
