import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from memory.recall.index import Sieve, best_of

small = st.integers(0, 12)


@given(st.lists(st.tuples(small, small)), st.lists(small), st.booleans(), st.integers(1, 6))
def test_best_of_is_the_top_of_a_plain_sort(scored, listed, keeps_listed, limit):
    ids, scores = np.array(scored, np.int64).reshape(-1, 2).T
    best = {key: score for key, score in sorted(scored) if (key in listed) == keeps_listed}
    expected = sorted(best.items(), key=lambda item: item[::-1], reverse=True)[:limit]

    found = best_of(ids, scores, Sieve(np.array(listed, np.int64), keeps_listed), limit)

    assert list(found.items()) == expected
