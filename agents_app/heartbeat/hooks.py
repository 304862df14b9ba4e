from agents_app import endings
from agents_app.heartbeat import checklists, reports
from agents_app.schedules import firing
from agents_app.tools.built_in import BuiltIn, register
from rules_app.inbox import kinds

firing.checklist_task = reports.task_for
endings.is_quiet = reports.is_quiet
endings.on_end(reports.take_in)
kinds.register(reports.ReportItems())
register(
    BuiltIn(
        checklists.EDIT_CHECKLIST,
        "Add an item to the checklist that you go through at every heartbeat, remove one, or both.",
        {
            "properties": {
                "add": {"type": "string", "maxLength": 500, "description": "One thing to check each time."},
                "remove": {"type": "string", "description": "The whole text of an item to remove."},
            },
            "additionalProperties": False,
        },
        checklists.edit_as_agent,
        checklists.may_edit,
        writes=True,
    )
)
