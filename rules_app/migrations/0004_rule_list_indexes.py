from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("rules_app", "0003_recent_failures"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="rule",
            index=models.Index(
                fields=["status", "category", "-date", "-id"], name="rules_app_r_status_7fe788_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="ruleversion",
            index=models.Index(fields=["category", "rule"], name="rules_app_r_categor_454779_idx"),
        ),
    ]
