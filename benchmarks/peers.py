"""The peers, run in this process through their public APIs, with telemetry off."""

import asyncio
import os
import sys
from collections.abc import Iterable
from typing import Any, cast

from django.conf import settings
from django.db import connections
from psycopg.conninfo import make_conninfo

from memory.embedders import current_embedder
from soulkeep.runtime.home import ADMIN_ROLE
from soulkeep.runtime.installation import current_home


class Mem0:
    """With `infer=False`, so no LLM; on our database server, with our embedding model."""

    def __init__(self) -> None:
        os.environ["MEM0_TELEMETRY"] = "False"
        os.environ["MEM0_DIR"] = str(settings.HOME / "mem0")
        os.environ["FASTEMBED_CACHE_PATH"] = str(settings.MODEL_DIR)
        import spacy
        from mem0 import Memory

        if not spacy.util.is_package("en_core_web_sm"):
            sys.exit("mem0 does its best with spaCy's en_core_web_sm; install that model first.")
        current_embedder().load()  # Makes the model known to fastembed.
        with connections["admin"].cursor() as cursor:
            cursor.execute("CREATE DATABASE mem0")
        store = {
            "connection_string": make_conninfo(
                current_home().database_url(ADMIN_ROLE), dbname="mem0"
            ),
            "embedding_model_dims": len(current_embedder().embed_query("size")),
        }
        self._memory = Memory.from_config(
            {
                "vector_store": {"provider": "pgvector", "config": store},
                "embedder": {"provider": "fastembed", "config": {"model": current_embedder().name}},
                "llm": {"provider": "openai", "config": {"api_key": "never used"}},
            }
        )

    def add(self, text: str, user_id: str, turn: str) -> None:
        self._memory.add(text, user_id=user_id, infer=False, metadata={"turn": turn})

    def search(self, query: str, user_id: str) -> list[str]:
        found = self._memory.search(query, top_k=10, filters={"user_id": user_id})
        return [memory["metadata"]["turn"] for memory in found["results"]]


class SoulProtocol:
    """One in-memory soul, with room for all of `texts`."""

    def __init__(self, texts: Iterable[str]) -> None:
        from soul_protocol import MemorySettings, Soul

        self._run = asyncio.new_event_loop().run_until_complete
        config = self._run(Soul.birth("Peer")).serialize()
        self._soul: Any = Soul(
            config.model_copy(update={"memory": MemorySettings(semantic_max_facts=10**6)})
        )
        self.ids = [cast(str, self._run(self._soul.remember(text))) for text in texts]
        if self._soul.memory_count != len(self.ids):
            sys.exit("soul-protocol did not keep every memory.")

    def recall(self, query: str) -> list[str]:
        return [memory.id for memory in self._run(self._soul.recall(query, limit=10))]
