from dataclasses import dataclass, field

OWN_URLS = {
    "openai": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com",
    "gemini": "https://generativelanguage.googleapis.com",
}


@dataclass(frozen=True)
class Endpoint:
    provider: str
    model: str
    url: str
    key: str = field(repr=False)

    @property
    def chat_url(self) -> str:
        """Anthropic and Gemini also speak OpenAI's protocol, each under a path of its own."""
        prefix = {"anthropic": "/v1", "gemini": "/v1beta/openai"}.get(self.provider, "")
        return f"{self.url}{prefix}/chat/completions"
