from typing import Any

from django import forms

from runs_app.images import files
from runs_app.ingest.forms import FilesInput
from thrice.core.errors import Invalid


class ImagesField(forms.FileField):
    """Gives data URLs. Its person is there to put a bad file right, so that is refused and not noted."""

    def __init__(self) -> None:
        super().__init__(
            required=False,
            widget=FilesInput({"accept": ",".join(files.FORMATS)}),
            help_text=f"PNG, JPEG, GIF or WebP, up to {files.MOST_BYTES // 2**20} MB each and 32 MB in all.",
        )

    def clean(self, data: Any, initial: Any = None) -> list[str]:
        urls = []
        for upload in data or []:
            try:
                urls.append(files.read(upload.read()).data_url)
            except Invalid as problem:
                raise forms.ValidationError(f"{upload.name} cannot be attached: {problem.message}.") from None
        return urls
