from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("governance", "0004_encrypted_columns"),
    ]

    operations = [
        migrations.AddField(
            model_name="checkpoint",
            name="anchor",
            field=models.JSONField(help_text="As `governance.schemas.Anchor`.", null=True),
        ),
    ]
