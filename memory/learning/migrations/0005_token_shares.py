from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("cognition", "0004_inner_life"),
    ]

    operations = [
        migrations.AddField(
            model_name="engine",
            name="learning_percent",
            field=models.SmallIntegerField(db_default=30, default=30),
        ),
        migrations.AddField(
            model_name="tokenuse",
            name="by_allowance",
            field=models.JSONField(db_default={}, default=dict, help_text="Those of capped keys."),
        ),
        migrations.AddField(
            model_name="tokenuse",
            name="caller_tokens",
            field=models.BigIntegerField(db_default=0, default=0, help_text="Of `tokens`."),
        ),
    ]
