"""Telling a model's thinking aloud from its reply. No database."""

import re

# As DeepSeek and Qwen, Claude, Gemini, Bedrock and Magistral mark it.
_BLOCK = re.compile(
    r"\A\s*(?:<(think|thinking|thought|reasoning)>.*?(?:</\1>|\Z)|\[THINK].*?(?:\[/THINK]|\Z))",
    re.DOTALL,
)
# Code, or a tag that a sentence speaks of, is part of the reply.
_TAG = re.compile(
    r"```.*?```|`[^`\n]*`|(?<=[ \"'“(])</?think>(?=[ \"'”).,;:]|</think>)(?:</think>)?|(</?think>)",
    re.DOTALL,
)


def without_opening_thought(text: str) -> str:
    """Even if the limit cut it short. A tag further on may be what the reply is about."""
    return _BLOCK.sub("", text)


def without_reasoning(text: str) -> str:
    """For a model's own output, whose opening tag may have been in its prompt."""
    text, said, start = without_opening_thought(text), list[str](), 0
    opened = None
    for tag in _TAG.finditer(text):
        if tag[1] == "<think>" and opened is None:
            opened = tag.start()
        elif tag[1] == "</think>":
            said.append("" if opened is None else text[start:opened])
            start, opened = tag.end(), None
    return "\n\n".join(filter(None, [*said, without_opening_thought(text[start:])]))
