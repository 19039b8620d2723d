from orgs.encryption.fields import EncryptedBytes
from soulkeep.lib.crypto import new_salt
from django.db import migrations

from orgs.encryption.fields import EncryptedJSON, EncryptedText
from orgs.encryption.operations import EncryptColumns


class Migration(migrations.Migration):
    dependencies = [("continuity", "0002_overdue_items")]

    operations = [
        EncryptColumns("gate", salt=EncryptedBytes(default=new_salt)),
        EncryptColumns(
            "pinnedassertion",
            stated=EncryptedJSON(help_text="As `schemas.gates.Assertion`."),
        ),
        EncryptColumns(
            "theme",
            label=EncryptedText(),
        ),
        EncryptColumns(
            "digest",
            state=EncryptedJSON(),
            lines=EncryptedJSON(help_text="Each has a `topic` and a `text`."),
        ),
        EncryptColumns(
            "followup",
            text=EncryptedText(),
        ),
    ]
