"""Charts in a real page, under the site's Content-Security-Policy."""

import pytest
from flask import Response, render_template_string

from pipserver.charts.drawing import policy, render
from pipserver.web import allow
from tests.support.browser import assert_accessible
from tests.support.charts import gallery

pytestmark = pytest.mark.sqlite

NAMES = ["Pesticide run-off from the farms upstream of the weir", "Sewage", "W" * 80, *(f"Cause {n}" for n in range(9))]
PAGE = """{% extends "base.html" %}{% from "charts.html" import figure %}{% block title %}Charts{% endblock %}
{% block content %}{% for chart in charts %}{{ figure(chart, "/one.svg") }}{% endfor %}{% endblock %}"""
OUTSIDE = """[...document.querySelectorAll(".plot")].filter(plot => plot.checkVisibility()).flatMap(plot => {
  const edge = plot.getBoundingClientRect();
  return [...plot.querySelectorAll("[aria-hidden] text")].filter(text => {
    const box = text.getBoundingClientRect();
    return box.left < edge.left - 3 || box.right > edge.right + 3 || box.bottom > edge.bottom + 3 || box.height < 11;
  }).map(text => text.textContent);
})"""


@pytest.fixture(autouse=True)
def shown(app):
    charts = gallery(NAMES, 30)
    headers = {"Content-Security-Policy": policy()}
    alone = Response(render(charts["standing"]), headers=headers, mimetype="image/svg+xml")
    app.add_url_rule("/all", "all", allow.public(lambda: render_template_string(PAGE, charts=charts.values())))
    app.add_url_rule("/one.svg", "one", allow.public(lambda: alone))


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_charts_are_accessible_and_their_text_is_legible_and_whole(new_page, width, scheme):
    page = new_page(viewport={"width": width, "height": 800}, color_scheme=scheme)
    page.goto("/all")
    assert page.locator(".plot:visible").count() == page.locator("figure").count()
    assert page.evaluate(OUTSIDE) == []
    assert_accessible(page)


def test_figures_show_on_hover_and_from_the_keyboard(page):
    page.goto("/all")
    page.mouse.move(1, 1)
    tip = page.locator(".tip:visible")
    assert tip.count() == 0
    page.locator(".spot:visible").nth(3).hover()
    assert tip.text_content().startswith("Cause 0Adjusted")
    page.locator("main").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    assert tip.text_content().startswith("SewageAdjusted")
    page.keyboard.press("Escape")
    assert tip.count() == 0
    page.keyboard.press("Tab")
    assert page.locator(":focus").text_content().startswith("Save this chart")


def test_a_chart_is_dark_on_a_dark_screen_and_light_on_paper(new_page):
    page = new_page(color_scheme="dark")
    page.route("**/favicon.ico", lambda route: route.fulfill())
    for path in ("/all", "/one.svg"):
        page.goto(path)
        for media, ink in (("screen", "rgb(230, 233, 239)"), ("print", "rgb(23, 32, 51)")):
            page.emulate_media(media=media)
            assert page.locator("text").first.evaluate("text => getComputedStyle(text).fill") == ink
