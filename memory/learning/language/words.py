"""Word lists, and the plain measures built on them."""

import regex

from memory.terms import is_stop_word, terms_of, tokens_of

_SENTENCE = regex.compile(
    r"\S.*?(?:(?<!\b(?:Dr|Mr|Mrs|Ms|Prof|St|vs|e\.g|i\.e))[.!?](?=\s)|$)", regex.M
)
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
    return [sentence.strip() for sentence in _SENTENCE.findall(text)]


def has_content(text: str) -> bool:
    return any(
        word not in PLEASANTRIES and not is_stop_word(word, "english") for word in tokens_of(text)
    )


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
    return f"{label}{user_input}{_AGENT}{agent_output}"


def sides_of(episode: str) -> tuple[str, str]:
    """What the person said, and the agent. A memory that is no exchange is all the first."""
    if _ANOTHER in episode.partition("\n")[0][:230] and not episode.startswith(_USER):
        return "", episode.rpartition(_AGENT)[2]
    if not episode.startswith(_USER) or _AGENT not in episode:
        return episode, ""
    said, _, reply = episode.removeprefix(_USER).rpartition(_AGENT)
    return said, reply
