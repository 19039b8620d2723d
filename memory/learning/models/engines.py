from django.db import models

from orgs.models import Entity, OrgForeignKey

LEARNING_PERCENT = 30


class Engine(Entity):
    """An org's language model."""

    class Provider(models.TextChoices):
        OPENAI = "openai", "OpenAI, or a compatible server (Ollama, vLLM, llama.cpp)"
        ANTHROPIC = "anthropic", "Anthropic"
        GEMINI = "gemini", "Gemini"
        HOOK = "hook", "This server's own function"

    provider = models.TextField(choices=Provider)
    model = models.TextField(blank=True)
    work_model = models.TextField(
        blank=True, default="", help_text="For the gateway's route `work`."
    )
    url = models.TextField(blank=True)
    sealed_key = models.BinaryField(null=True)
    daily_tokens = models.BigIntegerField()
    learning_percent = models.SmallIntegerField(
        default=LEARNING_PERCENT, db_default=LEARNING_PERCENT
    )
    reads_files = models.BooleanField(default=True, db_default=True)
    last_error = models.TextField(blank=True, help_text="Its kind; never the model's words.")
    last_error_at = models.DateTimeField(null=True)
    last_success_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["org"], name="one_engine")]


class FurtherModel(Entity):
    """One that a gateway request can name, or that stands in. It shares the engine's budget."""

    engine = OrgForeignKey(Engine, related_name="further")
    name = models.TextField()
    provider = models.TextField(choices=Engine.Provider)
    model = models.TextField()
    url = models.TextField()
    sealed_key = models.BinaryField(null=True)
    is_fallback = models.BooleanField(default=False)

    class Meta:
        ordering = ["created_at", "id"]
        constraints = [models.UniqueConstraint(fields=["org", "name"], name="one_model_name")]

    @property
    def has_key(self) -> bool:
        return bool(self.sealed_key)


class TokenUse(Entity):
    """Apart from the engine, so that removing and adding it does not renew the day's budget."""

    day = models.DateField(help_text="In the org's time zone.")
    tokens = models.BigIntegerField(default=0)
    caller_tokens = models.BigIntegerField(default=0, db_default=0, help_text="Of `tokens`.")
    by_allowance = models.JSONField(default=dict, db_default={}, help_text="Those of capped keys.")
    verdicts = models.JSONField(
        default=dict, db_default={}, help_text="How many statements were believed, or why not."
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["org", "day"], name="one_token_use")]
