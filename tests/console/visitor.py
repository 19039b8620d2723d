"""Someone at the console, without a browser."""

import html
import re

from django.test import Client

from orgs.models import Account
from tests.marks import readable


def text_of(response):
    body = b"".join(response.streaming_content) if response.streaming else response.content
    return readable(body)


class Visitor:
    def __init__(self, caller=None, company=None):
        self.client = Client(HTTP_HOST="localhost")
        self.company = company
        if caller:
            self.client.force_login(Account.objects.get(email=caller.user_id))

    def get(self, path, status=200, **query):
        return self._checked(self.client.get(_full(path), query, follow=True), status)

    def post(self, path, status=200, /, **fields):
        org = {"org": self.company.org.id} if self.company else {}
        return self._checked(self.client.post(_full(path), org | fields, follow=True), status)

    def sign_in(self, email, password, status=200):
        return self.post("/accounts/login/", status, login=email, password=password)

    @property
    def is_in(self):
        return self.client.get("/console/").status_code == 200

    def _checked(self, response, status):
        text = text_of(response)
        assert response.status_code == status, re.sub(r"\s+", " ", text)[-3000:]
        return html.unescape(text)


def _full(path):
    return path if path.startswith(("/", "http")) else f"/console/{path}"
