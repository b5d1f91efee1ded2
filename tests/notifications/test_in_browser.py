"""The pages of notifications and of renaming, in a real browser."""

from pipserver.accounts.users import find_user
from pipserver.notifications.sending import call_due_webhooks
from tests.support.browser import assert_accessible


def test_an_analyst_follows_a_notice_to_their_work(case, page, sign_in):
    sign_in(page, "ann")
    page.goto("/inbox")
    assert page.locator(".unread").inner_text().startswith("2")
    assert_accessible(page)
    page.get_by_role("button", name="There is new work").click()
    page.wait_for_url("**/work")
    assert page.locator(".unread").inner_text().startswith("1")


def test_an_admin_adds_a_webhook_and_sees_why_it_fails(app, case, page, sign_in, start_receiver):
    receiver, settings = start_receiver(), app.extensions["settings"]
    receiver.status = 500
    sign_in(page, "ada")
    page.goto("/admin/webhooks")
    page.get_by_label("Address").fill(receiver.url)
    page.get_by_role("button", name="Add the webhook").click()
    assert_accessible(page)
    page.get_by_role("button", name="Send a test").click()
    page.wait_for_url("**/deliveries")
    call_due_webhooks(case.db, settings)
    page.reload()
    assert "It answered 500." in page.get_by_role("table").inner_text()
    assert_accessible(page)


def test_an_admin_merges_two_people_after_seeing_what_would_move(case, page, sign_in):
    case.rate("ann", 0, 2)
    case.rate("bob", 0, 8)
    case.rate("sam", 0, 30)
    sign_in(page, "ada")
    with case.db.read() as conn:
        page.goto(f"/admin/people/{find_user(conn, 'bob').id}")
    page.get_by_role("link", name="Rename or merge").click()
    page.get_by_label("other name").fill("ann")
    page.get_by_label("Reason", exact=True).fill("One person.")
    assert_accessible(page)
    page.get_by_role("button", name="Show what would change").click()
    assert "→" in page.get_by_role("table").inner_text()
    assert_accessible(page)
    page.get_by_role("button", name="Merge them").click()
    page.get_by_text("Formerly bob").wait_for()
