import thrice.core.clock
import thrice.core.fields
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('core', '0002_set_aside'),
    ]

    operations = [
        migrations.AddField(
            model_name='process',
            name='hanging',
            field=thrice.core.fields.Json(default=list),
        ),
        migrations.AddField(
            model_name='process',
            name='started_at',
            field=models.DateTimeField(default=thrice.core.clock.now),
        ),
    ]
