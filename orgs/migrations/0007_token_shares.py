from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("orgs", "0006_help_text"),
    ]

    operations = [
        migrations.AddField(
            model_name="apikey",
            name="allowance",
            field=models.UUIDField(null=True),
        ),
        migrations.AddField(
            model_name="apikey",
            name="daily_tokens",
            field=models.BigIntegerField(help_text="Null: no cap.", null=True),
        ),
    ]
