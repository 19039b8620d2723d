import json
from typing import NamedTuple


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    @property
    def sentence(self):
        """The error of a command that failed as a user's mistake should."""
        assert self.code == 1, self
        assert len(self.err.splitlines()) == 1, self.err
        return self.err.strip()
