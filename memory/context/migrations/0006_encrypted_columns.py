from django.db import migrations

from orgs.encryption.fields import EncryptedBytes
from orgs.encryption.operations import EncryptColumns


class Migration(migrations.Migration):
    dependencies = [("integrations", "0005_stored_responses")]

    operations = [EncryptColumns("storedresponse", sealed=EncryptedBytes())]
