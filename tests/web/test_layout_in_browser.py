"""With many hypotheses and long names, nothing is out of sight and no word is broken."""

import pytest

from tests.support.rated import rated

pytestmark = pytest.mark.sqlite

NAMES = ["Instrumentation fault", "Contaminated lubricant", "Shaft misalignment", "Wear", "Heat", "Resonance", "Other"]
PATHS = ["", "/matrix", "/answers/matrix", "/answers/0/new", "/data/0", "/trail/compare", "/sign-off", "/report"]
FAULTS = r"""() => {
  const faults = document.documentElement.scrollWidth > innerWidth ? ["The page scrolls sideways"] : [];
  for (const table of document.querySelectorAll(".table-responsive")) {
    if (table.scrollWidth > table.clientWidth + 1) faults.push(`“${table.ariaLabel}” hides a column`);
  }
  const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  for (const range = document.createRange(); texts.nextNode(); ) {
    const text = texts.currentNode, holder = text.parentElement;
    if (!holder.checkVisibility() || holder.closest("svg, thead, code, .visually-hidden")) continue;
    for (const word of text.data.matchAll(/\p{L}{4,}/gu)) {
      range.setStart(text, word.index);
      range.setEnd(text, word.index + word[0].length);
      if (range.getClientRects().length > 1) faults.push(`“${word[0]}” is broken`);
    }
  }
  return faults;
}"""


def test_no_column_is_hidden_and_no_word_is_broken(db, page, sign_in):
    case = rated(db, [(900, 2, 0.001, 3, 1, 5), (4000, 1, 0.01, 1, 2, 1)], priors=dict.fromkeys(NAMES, 1))
    sign_in(page, "sam")
    for path in PATHS:
        assert page.goto(f"/scenarios/{case.id}{path}").ok
        for width in (1280, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate(FAULTS) == [], f"{path} at {width}"


def test_a_long_name_does_not_give_the_masthead_of_a_phone_a_third_row(new_page, sign_in):
    page = sign_in(new_page(viewport={"width": 320, "height": 700}), "sam")
    page.goto("/")
    short = page.locator(".masthead").bounding_box()["height"]
    page.get_by_role("link", name="Account of sam").evaluate("link => link.append('antha-featherstonehaugh')")
    assert page.locator(".masthead").bounding_box()["height"] == short < 100
