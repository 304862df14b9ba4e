from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('agents_app', '0001_initial'),
    ]

    operations = [
        migrations.AddField(
            model_name='firing',
            name='report_pending',
            field=models.BooleanField(db_default=False, default=False),
        ),
    ]
