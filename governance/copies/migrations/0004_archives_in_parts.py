from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("portability", "0003_document_ids"),
    ]

    operations = [
        migrations.AddField(
            model_name="archive",
            name="checkpoint_id",
            field=models.UUIDField(help_text="The anchored one that has its digest.", null=True),
        ),
        migrations.AddField(
            model_name="archive",
            name="is_in_parts",
            field=models.BooleanField(default=False, help_text="If not, it is a `.soul` file."),
        ),
        migrations.AddField(
            model_name="archive",
            name="wrapped_keys",
            field=models.BinaryField(help_text="See `governance.copies.archive_keys`.", null=True),
        ),
        migrations.AlterField(
            model_name="archive",
            name="sealed_key",
            field=models.BinaryField(help_text="Of one that is not in parts.", null=True),
        ),
        migrations.AlterField(
            model_name="archive",
            name="tier",
            field=models.TextField(
                choices=[
                    ("folder", "Folder"),
                    ("s3", "S3"),
                    ("ipfs", "Ipfs"),
                    ("arweave", "Arweave"),
                    ("blockchain", "Blockchain"),
                ]
            ),
        ),
    ]
