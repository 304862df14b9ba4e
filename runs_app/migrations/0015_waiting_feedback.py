import thrice.core.clock
import thrice.core.fields
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ("runs_app", "0014_unpriced_tokens"),
    ]

    operations = [
        migrations.AddField(
            model_name='feedback',
            name='grouped_at',
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name='feedback',
            name='repeated_at',
            field=models.DateTimeField(default=thrice.core.clock.now),
        ),
        migrations.AlterField(
            model_name='feedback',
            name='session',
            field=thrice.core.fields.Line(blank=True, db_index=True, max_length=200),
        ),
        migrations.AlterField(
            model_name='feedback',
            name='trace_id',
            field=thrice.core.fields.Line(blank=True, db_index=True, max_length=32),
        ),
        migrations.AddIndex(
            model_name='feedback',
            index=models.Index(condition=models.Q(('comment__gt', ''), ('grouped_at', None), ('withdrawn', False)), fields=['id'], name='feedback_ungrouped'),
        ),
    ]
