"""Keeps the fuzzer's targets in working order, and holds what it has found."""

import pytest

from benchmarks.fuzz_targets import TARGETS
from integrations.editors import jsonc


# No example of a cursor can be valid: each is sealed under the server's own key.
@pytest.mark.parametrize("name", sorted(TARGETS.keys() - {"cursor"}))
def test_a_targets_first_example_is_accepted_so_that_fuzzing_starts_deep(name):
    parse, [example, *_] = TARGETS[name]

    parse(example.encode() if isinstance(example, str) else example)


@pytest.mark.parametrize("opening", ["/* ", '"\\'])
def test_what_is_left_open_in_an_editors_settings_is_passed_over_once(opening):
    text = f'{{"a": 1}} {opening}" // x\n'

    assert [found.end() for found in jsonc._COMMENT.finditer(text)] == [4, len(text)]
    with pytest.raises(ValueError, match="Extra data"):
        jsonc.load(text)
