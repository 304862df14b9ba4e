import base64
import gzip
import json
import random
from io import BytesIO

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from runs_app.images import files, markers, parts
from runs_app.images.extraction import Extractor
from tests.support.images import data_url, encoded, marker, picture

PNG = picture()
B64, URL, MARKER = encoded(PNG), data_url(PNG), marker(PNG)
PDF = b"%PDF-1.7\n" + random.Random(1).randbytes(300)
SVG = b'<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'


def taken(text):
    extractor = Extractor()
    return extractor.text(text), [file.data for file in extractor.files.values()]


@pytest.mark.parametrize(
    "part",
    [
        {"type": "image_url", "image_url": {"url": URL, "detail": "low"}},
        {"type": "image_url", "image_url": URL},
        {"type": "input_image", "image_url": URL, "file_id": None, "detail": "auto"},
        {"type": "computer_screenshot", "image_url": URL},
        {"type": "image", "source": {"type": "base64", "media_type": "image/jpeg", "data": B64}},
        {"inlineData": {"mimeType": "image/png", "data": B64}},
        {
            "text": None,
            "inline_data": {"mime_type": "image/png", "data": base64.urlsafe_b64encode(PNG).decode()},
        },
        {"image": {"format": "png", "source": {"bytes": B64}}},
        {"type": "image", "image": B64},
        {"type": "image", "image": {"type": "Buffer", "data": list(PNG)}},
        {"type": "image", "image": {str(at): byte for at, byte in enumerate(PNG)}},
        {"type": "file", "mediaType": "image/png", "data": B64},
        {"type": "file", "mediaType": "image/png", "url": URL},
        {"type": "blob", "modality": "image", "mime_type": "image/png", "content": B64},
        {"type": "uri", "modality": "image", "uri": URL},
        {"type": "image", "image.image.url": URL},
        {"type": "image", "data": B64, "mimeType": "image/png"},
        {"type": "image", "base64": B64, "mime_type": "image/png"},
        {"type": "binary", "media_type": "image/png", "content": B64},
    ],
    ids=lambda part: "-".join(part),
)
def test_each_vendors_part_gives_the_same_image(part):
    assert taken(parts.as_text(part)) == (MARKER, [PNG])
    # A trace's attributes lose their images before their messages are read.
    assert Extractor().text(parts.as_text(Extractor().json(part))) == MARKER


@pytest.mark.parametrize(
    ("part", "said"),
    [
        (
            {"type": "image_url", "image_url": {"url": "https://a.test/a b[1].png"}},
            "at https://a.test/a%20b%5B1%5D.png",
        ),
        ({"type": "image", "source": {"type": "url", "url": "https://a.test/x"}}, "at https://a.test/x"),
        ({"fileData": {"mimeType": "image/png", "fileUri": "gs://b/x"}}, "at gs://b/x"),
        ({"image": {"format": "png", "source": {"s3Location": {"uri": "s3://b/x"}}}}, "at s3://b/x"),
        ({"type": "input_image", "file_id": "file-abc123"}, "at file-abc123"),
        ({"type": "input_image", "image_url": None, "detail": "auto"}, "not kept: the log does not hold it"),
        ({"type": "image", "image.image.url": "__REDACTED__"}, "not kept: the log does not hold it"),
        ({"type": "image", "data": "A" * 200}, "not kept: it is broken or cut short"),
        ({"type": "image_url", "image_url": URL[:2001]}, "not kept: it is broken or cut short"),
        ({"type": "image_url", "image_url": URL[:2001] + "..."}, "not kept: it is broken or cut short"),
        (
            {"type": "image", "data": encoded(picture(kind="TIFF"))},
            "not kept: it is not a PNG, JPEG, GIF or WebP",
        ),
    ],
)
def test_an_image_without_usable_bytes_says_what_it_is(part, said):
    assert taken(parts.as_text(part)) == (f"[image {said}]", [])


@pytest.mark.parametrize(
    ("part", "note"),
    [
        ({"type": "file", "file": {"file_data": data_url(PDF, "application/pdf")}}, "application/pdf, 309"),
        ({"type": "document", "source": {"type": "base64", "data": encoded(PDF)}}, "application/pdf, 309"),
        ({"type": "image_url", "image_url": data_url(PDF)}, "application/pdf, 309"),
        (
            {"type": "input_audio", "input_audio": {"data": encoded(b"RIFF\0\0\0\0WAVEfmt " + PDF[9:])}},
            "audio/wav, 316",
        ),
        ({"type": "image_url", "image_url": data_url(SVG)}, "image/svg+xml, 71"),
    ],
)
def test_another_kind_of_file_leaves_a_note_whatever_it_claims_to_be(part, note):
    assert taken(parts.as_text(part)) == (f"[{note} bytes, not kept]", [])


@pytest.mark.parametrize(
    "row",
    [
        {"type": "file", "path": "/src/app.py"},
        {"type": "image", "name": "nginx", "tag": "latest"},
        {"type": "image", "url": "https://a.test/x.png", "likes": 7},
        {"id": 7, "image": {"url": "https://a.test/x.png"}, "price": 3},
        {"type": "document", "source": {"type": "text", "data": "Plain words."}},
        {"type": "document", "content": "a" * 40, "score": 0.9},
        {"id": 7, "title": "Mug", "image": {"url": "https://a.test/x.png"}},
        {"type": "image", "title": "Mug", "url": "https://a.test/x.png"},
        {"type": ["image"]},
    ],
)
def test_a_row_of_data_that_only_resembles_a_part_is_left_whole(row):
    assert parts.as_text(row) is None


@pytest.mark.parametrize(
    "written",
    [
        json.dumps({"shot": B64}),
        json.dumps({"shot": URL}).replace("/", "\\/"),
        json.dumps({"shot": B64}).replace("+", "\\u002B").replace("=", "\\u003d"),
        json.dumps({"shot": base64.encodebytes(PNG).decode().strip()}),
        json.dumps({"shot": "data:image/png;base64," + base64.encodebytes(PNG).decode().strip()}),
        json.dumps({"shot": B64.rstrip("=")}),
    ],
    ids=["bare", "php", "dotnet", "mime", "mime-url", "unpadded"],
)
def test_json_stays_json_however_its_image_was_escaped(written):
    text, found = taken(written)
    assert (json.loads(text), found) == ({"shot": MARKER}, [PNG])


def test_an_image_in_markdown_keeps_its_alt_text():
    assert taken(f'See ![A "red" chart]({URL}) here.')[0] == f"See {MARKER[:-1]}: A red chart] here."


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(random.Random(line).randbytes(32).hex() for line in range(200)),
        "".join(random.Random(1).choices("ACGT", k=9000)),
        encoded(b"def f(x):\n    return x + 1\n" * 400),
        encoded(gzip.compress(random.Random(1).randbytes(600))),
        "src = `data:image/png;base64,${bytes}`",
        "-" * 5000,
    ],
    ids=["hashes", "gene", "encoded-text", "cursor", "code", "rule"],
)
def test_what_is_no_file_is_left_alone(text):
    assert Extractor().text(text) is text


def test_long_base64_of_no_known_kind_leaves_a_note():
    assert taken(f'{{"blob": "{encoded(random.Random(2).randbytes(6000))}"}}') == (
        '{"blob": "[binary data, 6,000 bytes, not kept]"}',
        [],
    )


def test_the_limits_of_size_pixels_and_number_each_leave_their_reason():
    assert taken(data_url(PNG + bytes(files.MOST_BYTES)))[0] == "[image not kept: it is larger than 10 MB]"
    Image.new("1", (8000, 7000)).save(huge := BytesIO(), "PNG")
    assert taken(data_url(huge.getvalue()))[0] == "[image not kept: it has more than 50 megapixels]"
    text, found = taken("\n".join(data_url(picture(seed, (2, 2))) for seed in [*range(101), 0]))
    assert len(found) == 100
    assert text.splitlines()[-2:] == ["[image not kept: a run keeps 100 images at most]", marker(found[0])]


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "GIF", "WEBP"])
def test_the_type_comes_from_the_bytes_and_a_cut_file_is_refused(kind):
    whole = picture(kind=kind)
    file = files.read(whole)
    assert (file.media_type, file.width, file.height) == (f"image/{kind.lower()}", 64, 48)
    assert taken(data_url(whole[: len(whole) // 2]))[0] == "[image not kept: it is broken or cut short]"


def test_a_copy_fits_its_limits_and_stands_upright():
    exif = Image.Exif()
    exif[0x0112] = 6
    photo = files.read(picture(size=(600, 300), kind="JPEG", exif=exif))
    assert (photo.width, photo.height) == (300, 600)
    small = files.fitted(photo, 200, 10**6)
    assert Image.open(BytesIO(small.data)).size == (small.width, small.height) == (100, 200)
    assert len(files.fitted(files.read(picture(size=(300, 300))), 2000, 20_000).data) <= 20_000
    assert files.fitted(file := files.read(PNG), 2000, 10**6) is file


@given(st.text(), st.sampled_from([URL, B64]), st.text())
def test_the_words_round_an_image_stay_and_a_second_pass_changes_nothing(before, image, after):
    text, found = taken(f"{before} {image} {after}")
    assert (text, found) == (f"{before} {MARKER} {after}", [PNG])
    assert taken(text) == (text, [])


@given(st.integers(0, len(PNG)), st.binary(min_size=1, max_size=8))
def test_a_damaged_image_is_kept_or_noted_and_never_raises(at, noise):
    text, found = taken(data_url(PNG[:at] + noise + PNG[at + len(noise) :]))
    assert text == marker(found[0]) if found else "not kept" in text


@given(st.text(min_size=1).filter(str.strip))
def test_any_address_makes_one_marker_that_is_safe_inside_json(address):
    said = markers.remote(address)
    assert markers.MARKER.fullmatch(said)
    assert json.loads(f'"{said}"') == said
