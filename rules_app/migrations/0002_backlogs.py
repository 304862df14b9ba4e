import thrice.core.fields
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('rules_app', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='UnexaminedRun',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('item', models.BigIntegerField()),
            ],
            options={
                'db_table': 'derived_unexamined',
                'managed': False,
            },
        ),
        migrations.CreateModel(
            name='UngroupedReflection',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('item', models.BigIntegerField()),
            ],
            options={
                'db_table': 'derived_ungrouped',
                'managed': False,
            },
        ),
        migrations.AlterField(
            model_name='evidence',
            name='task_key',
            field=thrice.core.fields.Line(db_index=True, max_length=200),
        ),
    ]
