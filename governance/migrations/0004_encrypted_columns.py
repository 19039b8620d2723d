from django.db import migrations

from orgs.encryption.fields import EncryptedText
from orgs.encryption.operations import EncryptColumns


class Migration(migrations.Migration):
    dependencies = [("governance", "0003_sources")]

    operations = [
        EncryptColumns(
            "savedquestion",
            text=EncryptedText(),
        ),
    ]
