"""A browser without scripts: it opens pages, and sends their forms as they are filled in."""

import re
from html.parser import HTMLParser

from fastapi.testclient import TestClient

PASSWORD = "correct horse"


class Page(HTMLParser):
    def __init__(self, response):
        super().__init__()
        self.status, self.html, self.url = response.status_code, response.text, response.url
        self.forms, self.links, self.tags, self._words = [], [], set(), []
        self.buttons, self._open = {}, None
        self.feed(self.html)
        self.text = " ".join(" ".join(self._words).split())

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        self.tags.add(tag)
        if tag == "a" and "href" in given:
            self.links.append(given["href"])
        elif tag == "form":
            self.forms.append((given.get("action"), {}))
        elif tag == "button" and "name" in given:
            self.buttons[given["name"]] = given["value"]
        elif tag in ("select", "textarea"):
            self._open = tag, given["name"]
        elif tag == "option" and self._open:
            if "selected" in given or self._open[1] not in self._fields:
                self._fields[self._open[1]] = given["value"]
        elif tag == "input" and "name" in given:
            can_be_ticked = given.get("type") in ("checkbox", "radio")
            if "checked" in given or not can_be_ticked:
                name, value = given["name"], given.get("value", "")
                earlier = self._fields.get(name)
                several = [*earlier, value] if isinstance(earlier, list) else [earlier, value]
                self._fields[name] = value if earlier is None else several

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self._open = None

    def handle_data(self, data):
        if self._open and self._open[0] == "textarea":
            self._fields[self._open[1]] = data.removeprefix("\n").replace("\n", "\r\n")
        else:
            self._words.append(data)

    @property
    def _fields(self):
        return self.forms[-1][1]

    @property
    def fields(self):
        """Those of the page's own form, which comes last."""
        return self._fields

    def form(self, ending=""):
        """The action and the fields of the last form whose action ends so."""
        return [form for form in self.forms if (form[0] or "").endswith(ending)][-1]

    def problems(self, input_id):
        """What stands beside an input."""
        about = self.html.partition(f'id="about-{input_id}"')[2].partition("</div>")[0]
        return " ".join(re.findall(r'<p class="problem">(.*?)</p>', about, re.DOTALL))


class Visitor(TestClient):
    def __init__(self, site, **options):
        super().__init__(site, headers={"Accept": "text/html"}, **options)

    def open(self, path):
        return Page(self.get(path))

    def submit(self, page, changes=(), ending="", **options):
        page = self.open(page) if isinstance(page, str) else page
        action, fields = page.form(ending)
        return Page(self.post(action or str(page.url), data=fields | dict(changes), **options))

    def press(self, page, button):
        return self.submit(page, {button: page.buttons[button]})

    def act(self, path, **fields):
        token = self.open("/").fields["form_token"]
        return Page(self.post(path, data={"form_token": token, **fields}))

    def sign_in(self, name):
        assert self.submit("/sign-in", {"name": name, "password": PASSWORD}).status == 200
        return self
