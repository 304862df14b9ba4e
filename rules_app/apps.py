from django.apps import AppConfig


class RulesConfig(AppConfig):
    name = "rules_app"

    def ready(self) -> None:
        from rules_app import run_exports
        from rules_app.inbox import kinds, rule_items, run_items, undoing
        from rules_app.patterns import regrouping, regrowth
        from rules_app.patterns.inbox_items import PatternItems
        from runs_app.exporting import on_export
        from runs_app.rebuilding import on_rebuild

        on_rebuild(regrowth.follow)
        undoing.reversals[regrouping.REVERSAL] = regrouping.move_back
        on_export(run_exports.add_to)
        kinds.register(
            PatternItems(),
            rule_items.ConflictItems(),
            rule_items.PruneItems(),
            run_items.FailedRuns(),
            run_items.SampledRuns(),
        )
