import pytest

from pipserver.ops import demo
from tests.support.browser import assert_accessible

pytestmark = pytest.mark.sqlite


def test_pages_are_dark_and_legible_on_a_dark_screen_and_light_on_paper(db, new_page, sign_in):
    demo.fill(db)
    page = sign_in(new_page(color_scheme="dark"), demo.SUPERVISOR.name)
    for path in ("/", "/scenarios/2", "/scenarios/2/challenge/grid", "/scenarios/2/report", "/account"):
        assert page.goto(path).ok
        assert_accessible(page)
    for media, ink in (("screen", "rgb(230, 233, 239)"), ("print", "rgb(23, 32, 51)")):
        page.emulate_media(media=media)
        assert page.evaluate("getComputedStyle(document.body).color") == ink
