from ninja import Router

router = Router()
router.add_router("", "rules_app.causes.api.router")
router.add_router("", "rules_app.checks.api.router")
router.add_router("", "rules_app.corrections.api.router")
router.add_router("", "rules_app.delivery.api.router")
router.add_router("", "rules_app.inbox.api.router")
router.add_router("", "rules_app.patterns.analysis.api.router")
router.add_router("", "rules_app.patterns.api.router")
router.add_router("", "rules_app.review_model.api.router")
router.add_router("", "rules_app.rule_files.api.router")
router.add_router("", "rules_app.rules.api.router")
router.add_router("", "rules_app.trials.api.router")
