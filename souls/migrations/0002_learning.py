import django.contrib.postgres.fields
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("souls", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="relationship",
            name="energy",
            field=models.FloatField(default=100),
        ),
        migrations.AddField(
            model_name="relationship",
            name="focus",
            field=models.TextField(default="medium"),
        ),
        migrations.AddField(
            model_name="relationship",
            name="focus_override",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="relationship",
            name="interaction_count",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="relationship",
            name="mood",
            field=models.TextField(
                choices=[
                    ("neutral", "Neutral"),
                    ("curious", "Curious"),
                    ("focused", "Focused"),
                    ("tired", "Tired"),
                    ("excited", "Excited"),
                    ("contemplative", "Contemplative"),
                    ("satisfied", "Satisfied"),
                    ("concerned", "Concerned"),
                ],
                default="neutral",
            ),
        ),
        migrations.AddField(
            model_name="relationship",
            name="recent_interactions",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.DateTimeField(), default=list, size=None
            ),
        ),
        migrations.AddField(
            model_name="relationship",
            name="social_battery",
            field=models.FloatField(default=100),
        ),
        migrations.AddField(
            model_name="relationship",
            name="valence",
            field=models.FloatField(default=0, help_text="Smoothed; 0 unless inferred."),
        ),
        migrations.AddField(
            model_name="soul",
            name="bond_strength",
            field=models.FloatField(default=50),
        ),
        migrations.AddField(
            model_name="soul",
            name="focus_override",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="soul",
            name="interaction_count",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="soul",
            name="recent_interactions",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.DateTimeField(), default=list, size=None
            ),
        ),
        migrations.AddField(
            model_name="soul",
            name="valence",
            field=models.FloatField(default=0, help_text="Smoothed; 0 unless inferred."),
        ),
    ]
