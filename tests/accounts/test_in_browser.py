import pyotp
import pytest
from playwright.sync_api import expect
from sqlalchemy import update

from pipserver.accounts.actors import OPERATOR
from pipserver.accounts.links import first_admin_link
from pipserver.accounts.second_factor import Required, require
from pipserver.db.stamps import now
from pipserver.db.tables.accounts import credentials
from tests.support.browser import assert_accessible
from tests.support.clients import PASSWORD

pytestmark = [pytest.mark.sqlite, pytest.mark.usefixtures("refitter")]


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
    guest.get_by_label("Your password").fill(PASSWORD)
    press(guest, "Make the token")
    expect(guest.locator("#secret")).to_contain_text("pip_")

    for path in ["/account", "/admin/tokens", "/admin/events", "/admin/sign-in", "/admin"]:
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


def sign_in_by_form(page, name):
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")


@pytest.mark.usefixtures("signs_in", "sample_routes")
@pytest.mark.parametrize("where", ["on that page", "in another tab"])
def test_a_colleague_can_neither_read_nor_send_a_kept_form(db, page, sign_in, where):
    sign_in(page, "ann").goto("/sample")
    page.get_by_label("Name").fill("bob")
    page.get_by_label("Note", exact=True).fill("confidential")
    if where == "in another tab":
        sign_in(page, "bob")
        press(page, "Add")
    else:
        with db.write() as conn:
            conn.execute(update(credentials).values(expires=now()))
        press(page, "Add")
        expect(page.get_by_text("Your sign-in had ended")).to_be_visible()
        assert "confidential" not in page.content()
        sign_in_by_form(page, "bob")
    expect(page.get_by_role("heading", name="That form is someone else's")).to_be_visible()
    assert "confidential" not in page.content()
    sign_in_by_form(page, "ann")
    press(page, "Send it again")
    expect(page.get_by_label("Note", exact=True)).to_have_value("confidential")


@pytest.mark.usefixtures("signs_in")
def test_reloading_a_page_that_shows_a_secret_makes_no_other(page, sign_in, client, api):
    def shown_twice():
        first = page.locator("#secret").inner_text()
        page.reload()
        assert page.locator("#secret").inner_text() == first
        return first

    sign_in(page, "ada").goto("/invite")
    page.get_by_label("Name", exact=True).fill("guest")
    press(page, "Make the link")
    links = [shown_twice()]
    assert client.get(links[0]).status_code == 200
    page.goto("/admin")
    page.get_by_role("link", name="guest").click()
    press(page, "Make a link")
    links.append(shown_twice())
    assert [client.get(link).status_code for link in links] == [404, 200]

    page.goto("/account/tokens")
    page.get_by_label("Your password").fill(PASSWORD)
    press(page, "Make the token")
    assert client.get("/api/v1/tokens", headers={"Authorization": f"Bearer {shown_twice()}"}).json["total"] == 1


def test_a_password_can_be_shown_while_it_is_typed(page):
    page.goto("/sign-in")
    press(page, "Show")
    expect(page.get_by_label("Password")).to_have_attribute("type", "text")
    press(page, "Hide")
    expect(page.get_by_label("Password")).to_have_attribute("type", "password")


@pytest.mark.usefixtures("signs_in", "sample_routes")
def test_a_form_survives_the_setting_up_of_a_second_factor_that_is_suddenly_required(db, new_page, sign_in):
    page = sign_in(new_page(viewport={"width": 375, "height": 700}, color_scheme="dark"), "ann")
    page.goto("/sample")
    page.get_by_label("Name").fill("bob")
    with db.write() as conn:
        require(conn, OPERATOR, Required.EVERYONE)
    press(page, "Add")
    sign_in_by_form(page, "ann")
    page.get_by_label("The code").fill(pyotp.TOTP(page.locator("#key").inner_text().replace(" ", "")).now())
    assert_accessible(page)
    press(page, "Sign in")
    assert len(page.locator("#secret").inner_text().splitlines()) == 10
    assert_accessible(page)
    press(page, "I have kept them")
    press(page, "Send it again")
    expect(page.get_by_role("alert")).to_contain_text("That name is taken.")
