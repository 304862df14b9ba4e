from django.db import migrations


def keep_the_choice(apps, schema_editor):
    """The setting held a provider's name, which a later provider could take."""
    alias = schema_editor.connection.alias
    setting = apps.get_model("core", "Setting").objects.using(alias).filter(name="review_model")
    choice = setting.values_list("value", flat=True).first() or "automatic"
    if choice != "automatic":
        providers = apps.get_model("llm", "Provider").objects.using(alias)
        named = None if choice == "none" else providers.filter(name=choice.removeprefix("provider:")).first()
        apps.get_model("rules_app", "ReviewChoice").objects.using(alias).create(agent="", provider=named)
    setting.delete()
    # These are checked again, which finds those that have to wait for a review model.
    apps.get_model("rules_app", "Unchecked").objects.using(alias).update(needs_judge=False)


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0001_initial"),
        ("rules_app", "0008_review_choices"),
    ]

    operations = [migrations.RunPython(keep_the_choice, elidable=True)]
