"""Ready-made ways to reach well-known MCP servers. None grants anything."""

from typing import NamedTuple


class Profile(NamedTuple):
    title: str
    # A hosted one has these. Any other is the operator's command of its name.
    url: str = ""
    token: str = ""


PROFILES = {
    "github": Profile("GitHub", "https://api.githubcopilot.com/mcp/", "a personal access token"),
    "github-read-only": Profile(
        "GitHub, read-only", "https://api.githubcopilot.com/mcp/readonly", "a personal access token"
    ),
    "web-search": Profile("Web search, by Tavily", "https://mcp.tavily.com/mcp/", "an API key"),
    "files": Profile("Files on the server"),
    "discord": Profile("Discord"),
}
