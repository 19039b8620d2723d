from django.db import migrations

from orgs.encryption.fields import EncryptedBytes
from orgs.encryption.operations import EncryptColumns


class Migration(migrations.Migration):
    dependencies = [("channels", "0001_initial")]

    operations = [
        EncryptColumns(
            "arrival",
            sealed_content=EncryptedBytes(null=True),
        ),
        EncryptColumns(
            "reply",
            sealed_content=EncryptedBytes(null=True),
        ),
    ]
