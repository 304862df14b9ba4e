from django.db import migrations, models


class Migration(migrations.Migration):
    # Apart from the migration that fills the column, since PostgreSQL cannot alter a table with pending triggers.
    dependencies = [
        ("agents_app", "0005_fewer_copies"),
    ]

    operations = [
        migrations.AddConstraint(
            model_name="syncedfile",
            constraint=models.UniqueConstraint(fields=("folder", "path_key"), name="file_synced_once"),
        ),
    ]
