import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from soulkeep.lib.documents import decode_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")))
@example("溉打焕赖" * 6)
@example("# coding: cp1252\nZoë")
def test_unicode_is_read_rightly_however_it_looks(encoding, text):
    assert decode_text(text.encode(encoding), "cp1252") == text


@pytest.mark.parametrize("text", ["€5", "Zoë Müller", "“Café” – " * 500 + "Åsa"])
def test_windows_1252_is_read_only_where_it_is_allowed(text):
    assert decode_text(text.encode("cp1252"), "cp1252") == text
    assert decode_text(text.encode("cp1252")) is None


@pytest.mark.parametrize(("name", "encoding"), [("王小明", "gbk"), ("Ольга", "cp1251")])
def test_another_code_page_is_refused_rather_than_garbled(name, encoding):
    assert decode_text(f"name,email\n{name},a@example.com".encode(encoding), "cp1252") is None
