import io
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command

from runs_app.ingest import uploads
from runs_app.models import Upload


@pytest.fixture
def write(tmp_path):
    """Writes text as it is and anything else as JSON, and returns the path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    return write


@pytest.fixture
def command(db):
    """Runs `thrice import runs`, and returns its standard output and standard error."""

    def command(*paths, agent="bot", err=None):
        out, err = io.StringIO(), err or io.StringIO()
        call_command("import", "runs", *map(str, paths), "--agent", agent, stdout=out, stderr=err)
        return out.getvalue().strip(), err.getvalue()

    return command


@pytest.fixture
def upload(pages):
    """Sends files through the page and, unless told not to, does the worker's part."""

    def upload(*paths, agent="bot", process=True):
        files = [SimpleUploadedFile(path.name, path.read_bytes()) for path in paths]
        assert "Waiting for a worker" in pages.submit("/runs/import", agent=agent, files=files).text
        if process:
            uploads.process(Upload.objects.latest("pk").pk)
        return Upload.objects.latest("pk")

    return upload
