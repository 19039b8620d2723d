from django.db import migrations

from orgs.encryption.fields import EncryptedText
from orgs.encryption.operations import EncryptColumns


class Migration(migrations.Migration):
    dependencies = [("portability", "0004_archives_in_parts")]

    operations = [
        EncryptColumns(
            "original",
            differences=EncryptedText(
                help_text="JSON; see `soulkeep.portability.formats.differences`."
            ),
        ),
    ]
