"""Reads the set-up pages as a visitor would."""

import html
import re


def words(reply):
    return " ".join(html.unescape(re.sub("<[^>]*>", "", reply.text)).split())


def faults(reply, status=422):
    """The message beside each field."""
    assert reply.status_code == status
    found = re.findall(r'class="field-error" id="\w+-([^"]+)-error">([^<]*)', reply.text)
    return {field: html.unescape(message) for field, message in found}


def seen(reply):
    """The hidden field by which a form on this page says when it was drawn."""
    return {"_seen": re.search(r'name="_seen" value="(\d+)"', reply.text)[1]}
