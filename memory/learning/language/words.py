"""Word lists, and the plain measures built on them."""

from collections.abc import Iterator
from itertools import pairwise

import regex
from sentencex import segment

from memory.terms import is_stop_word, terms_of, tokens_of

# The splitter's time grows by the square on unclosed quotations, so it reads this much at once.
_WINDOW = 2000
_SURROGATE = regex.compile(r"[\ud800-\udfff]")
# The language is not known, so English rules split, and these mend what they cannot know.
_NO_END = regex.compile(
    r"(?<=\b(?:Ft|Ste|Sra?|Srta|Dra|Hr|Nr)\.)|(?<=[.!?])(?=\S)"
    r"|(?<=\b\d\d?\.)(?= (?:bis|und|oder) )"
)
_ORDINAL = regex.compile(r"(?<=\b\d\d?\.) (?:\p{Lu}\w{2,9})")
# The splitter takes "no." and "plan B." for abbreviations, whatever follows.
_SURE_END = regex.compile(r"(?<=\w[.!?])(?=\s+(?:I|My|We)\b(?!\.))|(?<=\bno\.)(?=\s+\p{L})")
_USER, _AGENT = "User: ", "\nAgent: "


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def stems(text: str) -> frozenset[str]:
    return frozenset(terms_of(text, "english"))


PLEASANTRIES = word_set("""
    ok okay k kk yes yeah yep yup no nope nah sure fine right alright cool great good nice perfect
    awesome excellent brilliant lovely wonderful sweet thanks thank thx ty cheers please pleasure
    welcome hi hello hey morning afternoon evening night day bye goodbye later soon see care take
    much lot lots many got gotcha noted understood understand sounds makes sense worries problem
    np anytime time glad happy help helps helped helpful assist assistance anything else something
    let know need needs questions question further feel free ask reach today well oh ah hmm um lol
    haha wow appreciate appreciated course certainly absolutely indeed sorry agreed hear always
    one talk gracias merci danke grazie obrigado obrigada hola bonjour hallo ciao nada rien bitte
""")
_COURTESIES = word_set("""
    thanks thank thx cheers pleasure welcome hi hello hey bye goodbye noted understood worries glad
    happy appreciate appreciated sorry else great perfect awesome gracias merci danke grazie
    obrigado obrigada hola bonjour hallo ciao
""")
# Too common in talk to say what it is about.
_FILLERS = PLEASANTRIES | word_set("""
    user agent get gets getting go going goes went make made making like really thing things think
    want wants wanted would could might must still even back way say said tell told look looking
    come came keep kept put give gave try tried trying use used using new last next first two three
    bit ever never every since around though although yet now actually maybe probably quite pretty
    won wouldn couldn shouldn haven hasn aren weren gonna wanna can cannot done sent send week month
    year yesterday tomorrow check
""")


def sentences_of(text: str) -> list[str]:
    """A line's end is a sentence's too: people type lists and notes with no stops."""
    return [
        sentence
        for line in text.split("\n")
        for start, end in pairwise(sorted({0, *_sentence_ends(line), len(line)}))
        if (sentence := line[start:end].strip())
    ]


def _sentence_ends(line: str) -> Iterator[int]:
    line = _SURROGATE.sub("\N{REPLACEMENT CHARACTER}", line)  # The splitter takes only UTF-8.
    yield from (match.start() for match in _SURE_END.finditer(line))
    start = 0
    while start < len(line):
        end = start
        for piece in segment("en", line[start : start + _WINDOW])[:-1]:
            words = piece.strip()
            end = max(line.find(words, end, start + _WINDOW), end) + len(words)
            if not _NO_END.match(line, end) and not _is_german_date(line, end):
                yield end
        if start + _WINDOW >= len(line):
            return
        start = max(end, start + _WINDOW // 2)


def _is_german_date(line: str, end: int) -> bool:
    month = _ORDINAL.match(line, end)
    return month is not None and len(segment("de", f"Am 1.{month[0]}")) == 1


def has_content(text: str) -> bool:
    return any(
        word not in PLEASANTRIES and not is_stop_word(word, "english") for word in tokens_of(text)
    )


def without_pleasantries(text: str) -> str:
    """Less each sentence that is only courtesy. A bare "No." may be the whole answer, and stays."""
    kept = []
    for line in text.split("\n"):
        sentences = sentences_of(line)
        said = [sentence for sentence in sentences if not _is_courtesy(sentence)]
        kept += [line] if said == sentences else [" ".join(said)] * bool(said)
    return "\n".join(kept)


def _is_courtesy(sentence: str) -> bool:
    tokens = set(tokens_of(sentence))
    return not has_content(sentence) and bool(tokens & _COURTESIES) and not tokens & {"yes", "no"}


def subject_words(text: str, language: str) -> dict[str, str]:
    """The terms that could name what `text` is about, each with a word of `text` that has it."""
    words = dict.fromkeys(
        word
        for word in tokens_of(text)
        if len(word) > 2 and word not in _FILLERS and not is_stop_word(word, language)
        if not word.isdigit() and len(word) < 40
    )
    terms = terms_of(" ".join(words), language)
    if len(terms) != len(words):  # A script with no spaces is cut into pairs.
        return {term: term for term in terms}
    return dict(zip(terms, words, strict=True))


_ANOTHER = " (another speaker): "


def as_episode(user_input: str, agent_output: str, speaker: str = "") -> str:
    label = f"“{speaker}”{_ANOTHER}" if speaker else _USER
    # The last such label parts the sides, so a reply that drafts a script must not have one.
    reply = agent_output.replace(_AGENT, "\nAgent:\N{NO-BREAK SPACE}")
    return f"{label}{user_input}{_AGENT}{reply}"


def sides_of(episode: str) -> tuple[str, str]:
    """What the person said, and the agent. A memory that is no exchange is all the first."""
    if _ANOTHER in episode.partition("\n")[0][:230] and not episode.startswith(_USER):
        return "", episode.rpartition(_AGENT)[2]
    if not episode.startswith(_USER) or _AGENT not in episode:
        return episode, ""
    said, _, reply = episode.removeprefix(_USER).rpartition(_AGENT)
    return said, reply
