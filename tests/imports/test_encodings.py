"""Files that are valid as UTF-8, whether or not that is what they are."""

import pytest

from pipserver.errors import Invalid
from tests.support.importing import estimates_in, import_text, table

pytestmark = pytest.mark.sqlite


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("utf-8", "Łódź"),
        ("utf-8-sig", "Łódź"),
        ("utf-8", "Blood group A+AGE-matched"),  # which UTF-7 would read otherwise
        ("utf-16-le", "Convoy"),
        ("utf-16-be", "Convoy"),
        ("iso2022_jp", "倉庫のドアがこじ開けられた"),
    ],
)
def test_a_name_arrives_as_it_was_written(db, encoding, name):
    import_text(db, table(f"{name},ann,war,peace,4").encode(encoding), scenario="Border")
    assert [datum for _, datum, _ in estimates_in(db)] == [name]


def test_binary_content_is_refused_as_such(db):
    with pytest.raises(Invalid, match="neither text nor a workbook"):
        import_text(db, bytes(range(128)) * 10)
