import django.db.models.deletion
import thrice.core.clock
import thrice.core.fields
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ("runs_app", "0011_expected_calls_of_old_imports"),
    ]

    operations = [
        migrations.CreateModel(
            name='Feedback',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('trace_id', thrice.core.fields.Line(blank=True, max_length=32)),
                ('session', thrice.core.fields.Line(blank=True, max_length=200)),
                ('scope', thrice.core.fields.Line(blank=True, max_length=100)),
                ('good', models.BooleanField()),
                ('comment', thrice.core.fields.Text(blank=True)),
                ('withdrawn', models.BooleanField(default=False)),
                ('sent_by', thrice.core.fields.Line(blank=True, max_length=200)),
                ('created_at', models.DateTimeField(default=thrice.core.clock.now)),
            ],
            options={
                'verbose_name_plural': 'feedback',
            },
        ),
        migrations.AddField(
            model_name='run',
            name='arrived_at',
            field=models.DateTimeField(db_index=True, default=thrice.core.clock.now),
        ),
        migrations.AddField(
            model_name='run',
            name='undated',
            field=models.BooleanField(default=False),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(fields=['agent', 'created_at'], name='run_agent_time'),
        ),
        migrations.AddField(
            model_name='feedback',
            name='run',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='feedback', to='runs_app.run'),
        ),
        migrations.AddIndex(
            model_name='feedback',
            index=models.Index(condition=models.Q(('withdrawn', False)), fields=['good', 'run'], name='feedback_standing'),
        ),
        migrations.AddIndex(
            model_name='feedback',
            index=models.Index(fields=['created_at'], name='feedback_created'),
        ),
    ]
