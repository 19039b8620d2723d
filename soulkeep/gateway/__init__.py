"""An OpenAI-compatible endpoint that gives any chat client a soul."""
