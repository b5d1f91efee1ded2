"""Fills in the ratio form as a browser without scripts would."""

from html.parser import HTMLParser


class Page(HTMLParser):
    """The ratio form of a reply, with its `action` and the `fields` that would be sent."""

    def __init__(self, client, reply):
        super().__init__()
        self.client, self.reply, self.action, self.fields, self.title = client, reply, None, {}, ""
        self._inside, self._tag, self._name = False, None, None
        self.feed(reply.text)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        self._tag, self._name = tag, given.get("name")
        if tag == "form":
            self._inside = "judgment" in given.get("class", "")
            self.action = (given.get("action") or self.reply.request.full_path) if self._inside else self.action
        unticked = given.get("type") in ("radio", "checkbox") and "checked" not in given
        if tag == "input" and self._inside and self._name and not unticked:
            self.fields[self._name] = given.get("value", "")

    def handle_endtag(self, tag):
        self._tag = None

    def handle_data(self, text):
        if self._tag == "h1":
            self.title = text
        elif self._tag == "textarea" and self._inside:
            self.fields[self._name] = text.removeprefix("\n")

    @property
    def pairs(self):
        return [tuple(map(int, pair.split("-"))) for name, pair in self.fields.items() if name.startswith("_pair_")]

    def send(self, **typed):
        return Page(self.client, self.client.post(self.action, data=self.fields | typed, follow_redirects=True))

    def filled(self, *likelihoods, **typed):
        """As it comes back to be confirmed. There is a likelihood for each hypothesis, by its number."""
        for n, (left, right) in enumerate(self.pairs, 1):
            typed |= {f"_side_{n}": "left", f"times_{n}": f"{likelihoods[left]}/{likelihoods[right]}"}
        return self.send(**typed)

    def answer(self, *likelihoods, **typed):
        return self.filled(*likelihoods, **typed).send()


def opened(client, url="/work/next"):
    return Page(client, client.get(url, follow_redirects=True))
