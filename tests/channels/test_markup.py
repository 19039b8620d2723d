import pytest

from soulkeep.channels.markup import Dialect, as_block, as_words, parts_of

HTML = Dialect(
    lambda text: text.replace("&", "&amp;").replace("<", "&lt;"),
    {"bold": ("<b>", "</b>"), "block": ("<pre>", "</pre>")},
)


@pytest.mark.parametrize(
    ("markdown", "shown"),
    [
        (
            "# Plan\n\n- **one** <i>\n- two\n\n3. x",
            "<b>Plan</b>\n\n• <b>one</b> &lt;i>\n• two\n\n3. x",
        ),
        ("[Pay here](https://a.example/?q=1)", "Pay here (https://a.example/?q=1)"),
        ("@channel, ask ana@acme.example", "@\N{WORD JOINER}channel, ask ana@acme.example"),
        (as_words("**not** [bold](x) `1`"), "**not** [bold](x) `1`"),
        (as_block("```\n  *a*"), "<pre>```\n  *a*</pre>"),
    ],
)
def test_markdown_becomes_the_services_own(markdown, shown):
    assert parts_of(markdown, HTML, 1000) == [shown]


def test_each_part_fits_and_is_whole_markup():
    parts = parts_of(f"**{'a&b 😀 ' * 400}end** {'x' * 2500}", HTML, 1000)

    assert all(len(part.encode("utf-16-le")) <= 2000 for part in parts)
    assert all(part.count("<b>") == part.count("</b>") for part in parts)
    assert ["".join(parts).count(each) for each in ("a&amp;b", "😀", "x")] == [400, 400, 2500]
