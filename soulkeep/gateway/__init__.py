"""OpenAI's and Anthropic's endpoints, which give any of their clients a soul."""
