"""Whatever is put in a field or an address is accepted or refused, and is never a fault of the server."""

from urllib.parse import parse_qsl, urlsplit

from tests.support.walking import ANALYST, Form, crawl, keep_open, operation_of, routes, shape, valid_request

AWKWARD = ["", "-1", "99999999999999999999", "nan", "²"]


def fault_in(client, method, url, **request):
    try:
        status = client.open(url, method=method, buffered=True, **request).status_code
    except Exception as fault:
        return repr(fault)[:200]
    return f"status {status}" if status >= 500 else None


def forms_and_queries(client, app):
    """Each field of each address once, among the other fields as the page had them."""
    found = {}
    for page in crawl(client, app):
        for form in [*page.forms, Form("GET", page.url, dict(parse_qsl(urlsplit(page.url).query)))]:
            url = form.url if form.method == "POST" else urlsplit(form.url).path
            for name in form.fields:
                kind = "".join(letter for letter in name if not letter.isdigit())
                found.setdefault((form.method, shape(url)[0], form.fields.get("_form"), kind), (form, url, name))
    return found.values()


def test_no_field_of_any_page_causes_a_fault(app, marked_case, login):
    faults = {}
    for who in (ANALYST, "sam"):
        browser = login(who)
        for form, url, name in forms_and_queries(browser, app):
            usual = {other: value or ("2" if form.method == "POST" else "") for other, value in form.fields.items()}
            for value in AWKWARD:
                request = {"data" if form.method == "POST" else "query_string": {**usual, name: value}}
                if fault := fault_in(browser, form.method, url, **request):
                    faults[f"{form.method} {url} {name}={value}"] = fault
                keep_open(marked_case)
    assert faults == {}


def test_no_number_in_any_path_and_no_query_of_the_api_causes_a_fault(app, marked_case, login, api, client):
    document, faults = client.get("/api/v1/openapi.json").json, {}
    browser, script = login("ada"), api("ada")
    for route in routes(app):
        request = valid_request(document, route)
        head, _, tail = route.url.rpartition("/0" if "/0" in route.url else "/1")
        tries = [(f"{head}/{number}{tail}", request) for number in (999, 2**31 - 1) if head]
        for one in operation_of(document, route).get("parameters", []):
            for value in ["-1", "0", str(2**31 - 1), "x"] if one["in"] == "query" else []:
                tries.append((route.url, {**request, "query_string": {**request["query_string"], one["name"]: value}}))
        for url, sent in tries:
            if fault := fault_in(script if route.is_api else browser, route.method, url, **sent):
                faults[f"{route.method} {url} {sent['query_string']}"] = fault
    assert faults == {}
