from runs_app.ingest import uploads
from runs_app.ingest.otlp import services as otlp
from runs_app.models import Upload
from thrice.core import set_aside
from thrice.core.models import Loop
from thrice.core.queue import every, task


@task("runs.import", threads=3)
def import_upload(pk: int) -> None:
    with set_aside.on_error(Loop.IMPORTS, Upload, pk):
        uploads.process(pk)


@every(15, "runs.resume_imports")
def resume_imports() -> None:
    uploads.resume_all()


@every(3600, "runs.forget_traces")
def forget_traces() -> None:
    otlp.forget_runless()
