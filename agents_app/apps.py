from django.apps import AppConfig


class AgentsConfig(AppConfig):
    name = "agents_app"

    def ready(self) -> None:
        import agents_app.receivers  # noqa: F401
        from agents_app.approvals.inbox_items import HoldItems
        from agents_app.heartbeat import tools as heartbeat_tools
        from agents_app.heartbeat.reports import ReportItems
        from agents_app.memory import tools as memory_tools
        from agents_app.memory.promotions import PromotionItems
        from agents_app.panels.inbox_items import Disagreements
        from agents_app.pipelines.inbox_items import GateItems
        from agents_app.playbooks import tools as playbook_tools
        from agents_app.playbooks.inbox_items import EditItems, PatternItemsWithPlaybooks
        from agents_app.sync.inbox_items import ConflictedFiles, DraftItems
        from agents_app.tools import built_in
        from agents_app.tools.limits import tools as limit_tools
        from rules_app.inbox import kinds

        built_in.register(
            *heartbeat_tools.TOOLS, *limit_tools.TOOLS, *memory_tools.TOOLS, *playbook_tools.TOOLS
        )
        kinds.register(HoldItems(), ReportItems(), PromotionItems(), Disagreements(), GateItems())
        kinds.register(EditItems(), PatternItemsWithPlaybooks(), DraftItems(), ConflictedFiles())
