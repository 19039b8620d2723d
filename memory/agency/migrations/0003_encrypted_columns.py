from django.db import migrations

from orgs.encryption.fields import EncryptedBytes, EncryptedText
from orgs.encryption.operations import EncryptColumns


class Migration(migrations.Migration):
    dependencies = [("agency", "0002_outside")]

    operations = [
        EncryptColumns(
            "task",
            goal=EncryptedText(),
            sealed_messages=EncryptedBytes(help_text="Of the chat that it came from.", null=True),
            result=EncryptedText(blank=True),
        ),
        EncryptColumns(
            "step",
            sealed=EncryptedBytes(null=True),
        ),
    ]
