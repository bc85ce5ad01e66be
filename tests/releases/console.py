"""Fills in the forms of a real service's console, which alone manages users and sign-ins."""

import httpx

from tests.support.visitor import PASSWORD, Page


class Console(httpx.Client):
    def __init__(self, service, cookies=None):
        headers = {"Accept": "text/html"}
        super().__init__(
            base_url=service.url,
            headers=headers,
            cookies=cookies,
            follow_redirects=True,
            timeout=60,
        )

    def submit(self, path, **fields):
        token = Page(self.get(path).raise_for_status()).fields["form_token"]
        return self.post(path, data={"form_token": token, **fields})

    def sign_in(self, name, password=PASSWORD):
        self.submit("/sign-in", name=name, password=password)
        return self.is_signed_in()

    def is_signed_in(self):
        return self.get("/jobs").raise_for_status().url.path == "/jobs"
