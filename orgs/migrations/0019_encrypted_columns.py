from django.db import migrations

from orgs.encryption.fields import EncryptedJSON, EncryptedText
from orgs.encryption.operations import EncryptColumns


class Migration(migrations.Migration):
    dependencies = [("orgs", "0018_keyed_at")]

    operations = [
        EncryptColumns(
            "job",
            result=EncryptedJSON(null=True),
        ),
        EncryptColumns(
            "hold",
            reason=EncryptedText(),
        ),
        EncryptColumns(
            "opening",
            reason=EncryptedText(blank=True),
        ),
    ]
