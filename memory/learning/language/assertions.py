"""Finding what a person sincerely asserts: not what they ask, suppose, quote or joke."""

from collections.abc import Iterator

import regex

from memory.learning.language.words import sentences_of

# Nobody states a fact about themselves in a longer one, and it bounds what a pattern can cost.
LONGEST_SENTENCE = 500
# Stands where a quotation was, so that no statement is read across the gap.
GAP = "\N{OBJECT REPLACEMENT CHARACTER}"

_STRAIGHTENED = str.maketrans("\u2018\u2019\u201c\u201d\u00ab\u00bb\u00a0\t", '\'\'""""  ', "\r")
_FENCED = regex.compile(r"```.*?(?:```|\Z)", regex.S)
_QUOTED = regex.compile(
    r"\"[^\"]*+(?:\"|\Z)|`[^`\n]*+`|(?<!\w)'(?:[^'\n]"
    r"|(?<=\w)'(?=\w)){3,300}+'(?!\w)",
    regex.S,
)
# Mail that is replied to, and transcripts. Their later lines have no mark of their own.
_PASTED = regex.compile(
    r"^ *(?:>|-{3,}|## |<\w|(?:user|agent|assistant|system|human|customer|from|subject|memory"
    r"|context) ?:|begin forwarded|on .{5,80} wrote:)",
    regex.I | regex.M,
)
_REPORTING = (
    r"\b(?<!\bI )(?<!\bI've )(?:says?|said|saying|writes|wrote|written|tells?|told|telling"
    r"|thinks|thought|claims?|claimed|believes?|assumes?|assumed|mentioned|replied|reads|asks"
    r"|asked|insists?|goes|states|texted|messaged|posted|put it|reckons|keeps? saying|words were"
    r"|according to|you have (?:it|me)|you(?:'ve)? (?:saved|noted|recorded|stored)|voicemail|bio"
    r"|sent over|transcript|testimonial|review from|heard|quote|forwarded|pasted?|pasting"
    r"|message from|note from|e?mail from)\b"
)
_IMAGINING = (
    r"\b(?:if|unless|suppose|supposing|imagine|pretend|pretending|assuming|assume|let's say"
    r"|lets say|wish|hypothetical(?:ly)?|in theory|whether|role-?play|act as|play the"
    r"|in the voice|as though|translate|translation|rewrite|rephrase|proofread|for example"
    r"|for instance|example|scenario|sake of argument|say that|say I|picture|what if|maybe"
    r"|perhaps|some ?day|were I|had I|in case|it's not (?:true|like|as)|not that|never said"
    r"|sample|test data|in character|dreamt|dreamed|in another life|in an? (?:ideal"
    r"|perfect) world|(?:draft|write|compose) (?:an?|the|me|this|it|something|as|my))\b"
    r"|^(?:ok,? |so,? )?say\b"
)
_OTHER_VOICE = regex.compile(f"{_REPORTING}|{_IMAGINING}", regex.I)
# These set the frame for all that follows, and not just for their own sentence.
_LASTING = regex.compile(
    r"\b(?:suppose|imagine|pretend|let's say|lets say|hypothetical|role-?play|act as|play the"
    r"|scenario|translate|proofread|in character|in the voice|pasted?|pasting|forwarded"
    r"|voicemail|bio\b|sent over|transcript|testimonial|review from|message from|note from"
    r"|rewrite|rephrase|draft|write|compose|example|sample|say I)",
    regex.I,
)
# These cast doubt on what came before them, too.
_TAKEN_BACK = regex.compile(
    r"\b(?:translate (?:that|this|it)|persona|role-?play|fiction(?:al)?|made-up|imaginary"
    r"|narrator|mock interview|I'll play|in character|(?:that|this)(?: is|'s| was) (?:what|from"
    r"|a quote)|(?:is|was) what \w+ (?:said|wrote)|(?:his|her|their) words|just kidding|kidding"
    r"|jk|joking|yeah,? right|said no one|as if|oh (?:great|sure|joy|good|wonderful)"
    r"|(?:oh,? )?I just love|oh,? I love)\b|/s\b|\N{FACE WITH ROLLING EYES}|[,.] not[.!]*$",
    regex.I,
)
# After any other colon comes someone else's text, or text that is being worked on.
_COLON = regex.compile(r":(?:\s|$)")
_OWN_HEADING = regex.compile(
    r"\b(?:fyi|btw|ps|context|background|heads[ -]up|update|correction|note|record|reference"
    r"|about me|reminder|news|thing|remember|know|intro|profile|form|preference|clarify|question"
    r"|me|ask)\W*$",
    regex.I,
)
_ATTRIBUTED = regex.compile(
    r", (?:(?:said|says|wrote|writes) \w|(?:\w+ ){1,3}(?:said|says|wrote|writes|told \w+)\W*$)"
)
_TAG_QUESTION = regex.compile(
    r"\b(?:right|correct|no|yes|do(?:n't)? I|aren't I|am I|really)\?$", regex.I
)
_CONDITION = regex.compile(r"(?:if|unless)\b", regex.I)
_ASIDE = regex.compile(r"if (?:that|it|this|you|anyone|anybody|someone|there|possible)\b", regex.I)


def own_sentences(text: str) -> Iterator[str]:
    """Each sentence, as far as it is in the person's own voice. One may end in a question."""
    for sentence in sentences_of(_own_text(text)):
        if (
            len(sentence) > LONGEST_SENTENCE
            or _TAG_QUESTION.search(sentence)
            or _ATTRIBUTED.search(sentence)
        ):
            continue
        turn = _OTHER_VOICE.search(sentence)
        if turn is None:
            yield sentence
            continue
        before, after = sentence[: turn.start()], sentence[turn.start() :]
        if _CONDITION.match(after) and not _ASIDE.match(after):
            before = before[: max(before.rfind(mark) for mark in ",;") + 1]
        if before.strip():
            yield before.strip()
        if _LASTING.search(after):
            return


def plain_sentences(text: str) -> list[str]:
    return [sentence for sentence in own_sentences(text) if not sentence.endswith("?")]


def unpasted(text: str) -> str:
    """Less its code, and whatever follows the first sign of a mail, transcript or document."""
    text = _FENCED.sub("\n", text)
    return text[: pasted.start()] if (pasted := _PASTED.search(text)) else text


def _own_text(text: str) -> str:
    text = _QUOTED.sub(GAP, unpasted(text).translate(_STRAIGHTENED))
    if _TAKEN_BACK.search(text):
        return ""
    for colon in _COLON.finditer(text):
        heading = text[max(colon.start() - 60, 0) : colon.start()]
        if not _OWN_HEADING.search(heading) or _OTHER_VOICE.search(heading):
            return text[: colon.start()]
    return text
