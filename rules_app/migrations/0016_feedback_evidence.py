import django.db.models.deletion
import thrice.core.fields
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ("rules_app", "0015_analyse_again"),
        ('runs_app', '0012_own_times_and_feedback'),
    ]

    operations = [
        migrations.AddField(
            model_name='evidence',
            name='feedback',
            field=models.OneToOneField(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='evidence', to='runs_app.feedback'),
        ),
        migrations.AlterField(
            model_name='evidence',
            name='kind',
            field=thrice.core.fields.Line(choices=[('reflection', 'Reflection'), ('correction', 'Correction'), ('feedback', 'An end user’s comment'), ('finding', 'Finding'), ('outcome', 'Outcome')], max_length=20),
        ),
    ]
