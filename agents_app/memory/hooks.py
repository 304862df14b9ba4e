from agents_app import endings
from agents_app.memory import notes, promotions, tools
from agents_app.tools import built_in
from rules_app import events
from rules_app.inbox import kinds, undoing

endings.on_end(notes.run_ended)
events.on_correction(notes.corrected)
events.on_rule_change(notes.rule_changed)
kinds.register(promotions.PromotionItems())
undoing.reversals[promotions.DECIDED] = promotions.take_back_decision
for tool in tools.TOOLS:
    built_in.register(tool)
