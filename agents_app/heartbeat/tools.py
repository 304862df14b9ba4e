from agents_app.heartbeat import selectors, services
from agents_app.tools.built_in import BuiltIn

TOOLS = [
    BuiltIn(
        services.EDIT_CHECKLIST,
        "Add an item to the checklist that you go through at every heartbeat, remove one, or both.",
        {
            "properties": {
                "add": {"type": "string", "maxLength": 500, "description": "One thing to check each time."},
                "remove": {"type": "string", "description": "The whole text of an item to remove."},
            },
            "additionalProperties": False,
        },
        services.edit_as_agent,
        selectors.may_edit,
        writes=True,
    )
]
