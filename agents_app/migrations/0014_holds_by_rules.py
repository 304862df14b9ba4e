import django.db.models.deletion
import thrice.core.fields
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('agents_app', '0013_rollouts'),
        ('runs_app', '0022_repeated_turns'),
    ]

    operations = [
        migrations.AddField(
            model_name='hold',
            name='agent',
            field=thrice.core.fields.Line(blank=True, max_length=100),
        ),
        migrations.AddField(
            model_name='hold',
            name='conversation',
            field=thrice.core.fields.Json(null=True),
        ),
        migrations.AddField(
            model_name='hold',
            name='key',
            field=thrice.core.fields.Line(blank=True, max_length=64),
        ),
        migrations.AddField(
            model_name='hold',
            name='objections',
            field=thrice.core.fields.Json(default=list),
        ),
        migrations.AddField(
            model_name='hold',
            name='reported_in',
            field=models.ManyToManyField(related_name='outside_holds', to='runs_app.run'),
        ),
        migrations.AddField(
            model_name='hold',
            name='request',
            field=thrice.core.fields.Text(blank=True),
        ),
        migrations.AddField(
            model_name='hold',
            name='sent_in',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='runs_app.run'),
        ),
        migrations.AddField(
            model_name='hold',
            name='session',
            field=thrice.core.fields.Line(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name='hold',
            name='used_at',
            field=models.DateTimeField(null=True),
        ),
        migrations.AlterField(
            model_name='hold',
            name='call',
            field=thrice.core.fields.Line(blank=True, max_length=30),
        ),
        migrations.AlterField(
            model_name='hold',
            name='kind',
            field=thrice.core.fields.Line(choices=[('approval', 'Needs approval'), ('repeat', 'May be a repeat'), ('rule', 'Held by a rule'), ('unknown', 'Outcome unknown')], max_length=20),
        ),
        migrations.AlterField(
            model_name='hold',
            name='run',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='holds', to='runs_app.run'),
        ),
        migrations.AlterField(
            model_name='hold',
            name='tool',
            field=thrice.core.fields.Line(max_length=200),
        ),
        migrations.AddIndex(
            model_name='hold',
            index=models.Index(fields=['agent', 'key'], name='agents_app__agent_2e0709_idx'),
        ),
        migrations.AddIndex(
            model_name='hold',
            index=models.Index(fields=['agent', 'expires_at'], name='agents_app__agent_39b13f_idx'),
        ),
        migrations.AddConstraint(
            model_name='hold',
            constraint=models.UniqueConstraint(condition=models.Q(('run', None), ('state', 'waiting')), fields=('agent', 'key'), name='call_waits_once'),
        ),
    ]
