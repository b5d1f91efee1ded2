import pytest
from playwright.sync_api import expect
from sqlalchemy import update

from pipserver.accounts.links import first_admin_link
from pipserver.db.stamps import now
from pipserver.db.tables.accounts import credentials
from tests.support.browser import assert_accessible
from tests.support.clients import PASSWORD

pytestmark = pytest.mark.sqlite


def press(page, name):
    page.get_by_role("button", name=name).click()


def choose_password(page, button):
    page.get_by_label("New password").fill(PASSWORD)
    page.get_by_label("The same again").fill(PASSWORD)
    assert_accessible(page)
    press(page, button)


def test_the_first_admin_invites_and_later_deactivates_a_supervisor(db, new_page):
    admin, guest = new_page(viewport={"width": 375, "height": 700}), new_page()
    admin.goto(first_admin_link(db))
    admin.get_by_label("Your name").fill("root")
    choose_password(admin, "Create the account")
    admin.get_by_role("link", name="Admin").click()
    admin.get_by_role("link", name="Invite someone").click()
    admin.get_by_label("Name", exact=True).fill("guest")
    admin.get_by_label("Supervisor").check()
    press(admin, "Make the link")

    guest.goto(admin.locator("#secret").inner_text())
    choose_password(guest, "Set the password")
    guest.get_by_role("link", name="Account of guest").click()
    guest.get_by_role("link", name="Make a token").click()
    press(guest, "Make the token")
    expect(guest.locator("#secret")).to_contain_text("pip_")

    for path in ["/account", "/admin/tokens", "/admin/events", "/admin"]:
        admin.goto(path)
        assert_accessible(admin)
    admin.get_by_role("link", name="guest").click()
    assert_accessible(admin)
    press(admin, "Deactivate")
    expect(admin.get_by_text("Was deactivated")).to_be_visible()
    guest.goto("/account")
    expect(guest.get_by_role("heading", name="Sign in")).to_be_visible()


@pytest.mark.usefixtures("signs_in", "sample_routes")
def test_a_form_survives_the_end_of_a_login_and_a_wrong_password(db, page, sign_in):
    sign_in(page, "ann").goto("/sample")
    page.get_by_label("Name").fill("bob")
    page.get_by_label("Note", exact=True).fill('two "lines"\n<b>& more')
    page.get_by_label("B", exact=True).check()
    with db.write() as conn:
        conn.execute(update(credentials).values(expires=now()))
    press(page, "Add")
    for password in ["wrong", PASSWORD]:
        expect(page.get_by_text("Your sign-in had ended")).to_be_visible()
        page.get_by_label("Name").fill("ann")
        page.get_by_label("Password").fill(password)
        press(page, "Sign in")
    expect(page.get_by_text("You are signed in again")).to_be_visible()
    assert_accessible(page)
    press(page, "Send it again")
    expect(page.get_by_role("alert")).to_contain_text("That name is taken.")
    expect(page.get_by_label("Note", exact=True)).to_have_value('two "lines"\n<b>& more')
    expect(page.get_by_label("B", exact=True)).to_be_checked()
