from django.apps import AppConfig


class RulesConfig(AppConfig):
    name = "rules_app"

    def ready(self) -> None:
        from rules_app import regrowth, run_exports
        from rules_app.inbox import kinds, pattern_items, rule_items, run_items
        from runs_app.exporting import on_export
        from runs_app.rebuilding import on_rebuild

        on_rebuild(regrowth.follow)
        on_export(run_exports.add_to)
        kinds.register(
            pattern_items.PatternItems(),
            rule_items.ConflictItems(),
            rule_items.PruneItems(),
            run_items.FailedRuns(),
            run_items.SampledRuns(),
        )
