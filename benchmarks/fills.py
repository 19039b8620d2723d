"""Large orgs, made in SQL by the database's owner: through the API they would take too long."""

from typing import Any
from uuid import uuid4

import numpy as np
from django.db import connections, transaction
from pgvector import HalfVector

from memory.masking import Mask, unmasked
from memory.models import Embedding, Memory, Space
from orgs.encryption.fields import encrypted_fields
from orgs.tenancy import org_transaction
from soulkeep.lib.terminal import note


def copy_person(space: Space, copies: int) -> None:
    """Give new people of the same soul a copy each of this space, under their own keys."""
    with org_transaction(space.org_id):
        memories = list(Memory.objects.filter(space=space))
        embeddings = list(Embedding.objects.filter(space_id=space.id))
    vectors = np.array([unmasked(each, space) for each in embeddings])
    for number in range(copies):
        if number % 100 == 0:
            note(f"Filling: {number} of {copies} people.")
        new = Space(org_id=space.org_id, soul_id=space.soul_id, owner_id=uuid4())
        for memory in memories:
            memory.space, memory.public_id = new, uuid4()
        with org_transaction(space.org_id):
            values: dict[str, Any] = {
                field.name: [bytes(field.pre_save(memory, True) or b"") for memory in memories]
                for field in encrypted_fields(Memory)
            }
        masked = Mask.of(new, vectors.shape[1]).on(vectors) if embeddings else vectors
        values |= {
            "name": f"copy-{number}",
            "space": space.id,
            "new_space": new.id,
            "person": new.owner_id,
            "shift": (number + 1) * 10**7,
            "ids": [memory.id for memory in memories],
            "public_ids": [memory.public_id for memory in memories],
            "owners": [each.memory_id for each in embeddings],
            "parts": [each.part for each in embeddings],
            "vectors": [HalfVector(vector).to_text() for vector in masked],
        }
        with transaction.atomic("admin"), connections["admin"].cursor() as cursor:
            cursor.execute(_COPY, values)


def crowd(soul_id: str, *, people: int, each: int, shared: int) -> None:
    """Add members with `each` memories of their own, and `shared` more to the soul's one space.

    They have no terms or vectors, which no list reads, and are left unencrypted.
    """
    with connections["admin"].cursor() as cursor:
        cursor.execute(_CROWD, {"soul": soul_id, "people": people, "each": each, "shared": shared})


_COPY = """
SET LOCAL session_replication_role = replica;
WITH original AS (SELECT * FROM memory_space WHERE id = %(space)s),
person AS (
    INSERT INTO orgs_person (id, org_id, created_at, user_id, name, role, is_paused)
    SELECT %(person)s, org_id, now(), %(name)s, '', '', false
    FROM original RETURNING id, org_id
), alias AS (
    INSERT INTO orgs_alias (id, org_id, created_at, person_id, name)
    SELECT gen_random_uuid(), org_id, now(), id, %(name)s FROM person
), space AS (
    INSERT INTO memory_space (
        id, org_id, created_at, soul_id, owner_id, scopes, covered_by, memory_count
    ) SELECT %(new_space)s, o.org_id, now(), soul_id, person.id, scopes, covered_by,
        memory_count FROM original o, person RETURNING id
), memories AS (
    INSERT INTO memory_memory (
        id, public_id, space_id, org_id, content, layer, domain, state, visibility, importance,
        confidence, emotion, speaker, conversation, entities, occurred_at, recorded_at, metadata,
        salt, sensitivity, is_pinned, correction_reason, sources, is_archived, terms
    ) SELECT id + %(shift)s, own.public_id, (TABLE space), org_id, own.content, layer, domain,
        state, visibility, importance, confidence, own.emotion, own.speaker, conversation,
        own.entities, occurred_at, recorded_at, own.metadata, '', sensitivity, is_pinned, '',
        sources, is_archived, own.terms
    FROM memory_memory JOIN unnest(
        %(ids)s::bigint[], %(public_ids)s::uuid[], %(content)s::bytea[], %(emotion)s::bytea[],
        %(speaker)s::bytea[], %(entities)s::bytea[], %(metadata)s::bytea[], %(terms)s::bytea[]
    ) AS own (id, public_id, content, emotion, speaker, entities, metadata, terms) USING (id)
)
INSERT INTO memory_embedding (memory_id, space_id, org_id, model, part, vector, batch, is_masked)
SELECT memory_id + %(shift)s, (TABLE space), org_id, model, part, own.vector, batch, true
FROM memory_embedding JOIN unnest(%(owners)s::bigint[], %(parts)s::int[], %(vectors)s::halfvec[])
    AS own (memory_id, part, vector) USING (memory_id, part)
WHERE (org_id, space_id) = ((SELECT org_id FROM original), %(space)s)
"""

_CROWD = """
WITH sample AS (
    SELECT space.* FROM memory_space space WHERE soul_id = %(soul)s
), account AS (
    INSERT INTO orgs_account (id, email, name, password, login_round, created_at)
    SELECT gen_random_uuid(), 'member' || n || '@example.com', 'Member ' || n, '!', 0, now()
    FROM generate_series(1, %(people)s) n RETURNING id, email, name
), person AS (
    INSERT INTO orgs_person (id, org_id, created_at, user_id, name, role, account_id, is_paused)
    SELECT gen_random_uuid(), org_id, now(), email, name, 'member', account.id, false
    FROM account, sample RETURNING id, org_id, user_id
), alias AS (
    INSERT INTO orgs_alias (id, org_id, created_at, person_id, name)
    SELECT gen_random_uuid(), org_id, now(), id, user_id FROM person
), granted AS (
    INSERT INTO orgs_grant (
        id, org_id, created_at, person_id, node_id, subtree, level, for_outsiders
    ) SELECT gen_random_uuid(), person.org_id, now(), person.id, node.id, true, 'write', false
    FROM person, orgs_scope node WHERE node.name = 'org:sales'
), personal AS (
    INSERT INTO memory_space (
        id, org_id, created_at, soul_id, owner_id, scopes, covered_by, memory_count
    ) SELECT gen_random_uuid(), org_id, now(), %(soul)s, id, '{}', '{}', %(each)s
    FROM person RETURNING id, org_id
)
INSERT INTO memory_memory (
    public_id, space_id, org_id, content, layer, domain, state, visibility, importance, confidence,
    emotion, speaker, conversation, entities, occurred_at, recorded_at, metadata, salt,
    sensitivity, is_pinned, correction_reason, sources, is_archived
) SELECT gen_random_uuid(), id, org_id, repeat('A memory. ', 12)::bytea, 'episodic', 'default',
    'active', 'public', 5, 1, '', '', '', '', now(), now(), '', '', 'normal', false, '', '{}', false
FROM (
    SELECT id, org_id, %(shared)s AS size FROM sample UNION ALL SELECT *, %(each)s FROM personal
) s, generate_series(1, size)
"""
