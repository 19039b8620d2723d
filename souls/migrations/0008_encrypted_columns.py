from orgs.encryption.fields import EncryptedBytes
from soulkeep.lib.crypto import new_salt
from django.db import migrations

from orgs.encryption.fields import EncryptedJSON, EncryptedText
from orgs.encryption.operations import EncryptColumns


class Migration(migrations.Migration):
    dependencies = [("souls", "0007_gates")]

    operations = [
        EncryptColumns(
            "soul",
            archetype=EncryptedText(blank=True),
            origin_story=EncryptedText(blank=True),
            prime_directive=EncryptedText(blank=True),
            core_values=EncryptedJSON(default=list),
            axioms=EncryptedJSON(default=list),
            dna=EncryptedJSON(),
            persona=EncryptedText(blank=True),
            human=EncryptedText(blank=True, help_text="For those with no `Relationship.human`."),
            skills=EncryptedJSON(default=list),
            seed_domains=EncryptedJSON(default=dict),
        ),
        EncryptColumns(
            "soulversion",
            snapshot=EncryptedJSON(),
            salt=EncryptedBytes(default=new_salt),
        ),
        EncryptColumns(
            "mutation",
            reason=EncryptedText(blank=True),
            decision_reason=EncryptedText(blank=True),
            old_value=EncryptedJSON(),
            new_value=EncryptedJSON(),
        ),
        EncryptColumns(
            "relationship",
            human=EncryptedText(blank=True, help_text="The core memory's `human` text."),
            salt=EncryptedBytes(default=new_salt),
            rapport=EncryptedJSON(default=dict, help_text="As `souls.rapport.Rapport`."),
        ),
    ]
