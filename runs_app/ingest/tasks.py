from runs_app.ingest import uploads
from runs_app.ingest.otlp import services as otlp
from thrice.core.queue import every, task


@task("runs.import", threads=3)
def import_upload(pk: int) -> None:
    uploads.process(pk)


@every(15, "runs.resume_imports")
def resume_imports() -> None:
    uploads.resume_all()


@every(3600, "runs.forget_traces")
def forget_traces() -> None:
    otlp.forget_runless()
