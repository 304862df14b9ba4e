from django.apps import AppConfig


class RulesConfig(AppConfig):
    name = "rules_app"

    def ready(self) -> None:
        import rules_app.receivers  # noqa: F401
        from rules_app.inbox import kinds
        from rules_app.inbox.feedback_items import ThumbsDown
        from rules_app.inbox.groups.inbox_items import GroupItems
        from rules_app.inbox.inbox_items import FailedRuns, SampledRuns
        from rules_app.patterns.inbox_items import PatternItems
        from rules_app.rollouts.inbox_items import RolloutItems
        from rules_app.rules.inbox_items import ConflictItems, ExampleItems, PruneItems

        kinds.register(
            PatternItems(),
            GroupItems(),
            RolloutItems(),
            ConflictItems(),
            ExampleItems(),
            PruneItems(),
            ThumbsDown(),
            FailedRuns(),
            SampledRuns(),
        )
