import pytest


@pytest.fixture
def bot(acme):
    return acme.service("org:*")


@pytest.fixture
def kim(bot, soul):
    return Customer(bot, soul, "kim")


class Customer:
    def __init__(self, bot, soul, user_id):
        self.bot, self.soul, self.user_id = bot, soul, user_id

    def says(self, said, reply="Noted.", on=None, **fields):
        when = on and f"2026-{on}T10:00:00Z"
        seen = self.bot.observe(
            self.soul, said, reply, user_id=self.user_id, occurred_at=when, **fields
        )
        return seen["memory_ids"][0]

    def get(self, route, query=""):
        return self.bot.get(f"{self.soul}/{route}?user_id={self.user_id}&{query}")

    def post(self, route, status=200, **body):
        return self.bot.post(f"{self.soul}/{route}", status, user_id=self.user_id, **body)

    def memories(self, state="active"):
        found = self.get("memories", f"layer=semantic&state={state}")["results"]
        return {memory["content"]: memory for memory in found}

    def facts(self, state="active"):
        return set(self.memories(state))

    def recall(self, query):
        return self.bot.recall(self.soul, query, user_id=self.user_id)

    def context(self, said, **fields):
        return self.post("context", messages=[{"role": "user", "content": said}], **fields)
