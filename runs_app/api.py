from ninja import Router

router = Router()
router.add_router("", "runs_app.feedback.api.router")
router.add_router("", "runs_app.images.api.router")
router.add_router("", "runs_app.ingest.api.router")
router.add_router("", "runs_app.outcomes.api.router")
router.add_router("", "runs_app.runs.api.router")
router.add_router("", "runs_app.sessions.api.router")
