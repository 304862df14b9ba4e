import pytest
from hypothesis import given
from hypothesis import strategies as st

from thrice.core.errors import Invalid
from thrice.core.masked_edits import keep_secrets
from thrice.core.redaction import MASK, mask_secrets, masked, original, remembering, stored

ONE, TWO = "zq7f3k9w2m5x8c1v4b6n0r7t", "m4d8h2p6s1y5e9a3u7j0g4l8"
TEXT = f"Mail: api_key={ONE}\nWrite {MASK} for a name.\nChat: api_key={TWO}\n"
PIECES = st.lists(
    st.sampled_from([f"api_key={ONE}", f"sk-{TWO}", ONE, MASK, "\n", "İ", "Cookie: a=", "x" * 300])
).map(" ".join)


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text,
        lambda text: f"First this.\n{text}",
        lambda text: "".join(reversed(text.splitlines(keepends=True))),
        lambda text: text.partition("\n")[2],
        lambda text: text.replace("Mail", "Post").replace("\n", "\n\n"),
        lambda text: text.replace("api_key=", "use "),
    ],
)
def test_each_mask_that_an_edit_leaves_keeps_its_own_secret(edit):
    before = masked(TEXT)
    after = masked(stored(keep_secrets(edit(str(before)), before)))
    assert (after, original(after)) == (edit(str(before)), edit(TEXT))


TOKENS = f"PROD_TOKEN={ONE}\nTEST_TOKEN={TWO}\nNever print these."


@pytest.mark.parametrize(
    "edited",
    [
        "Use STAGING_TOKEN={}",
        "STAGED_TOKEN={}",
        "STAGING_TOKEN={}\nNever print these.",
        "LIVE_TOKEN={0}\nDEV_TOKEN={0}",
        "{}",
    ],
)
def test_an_edit_is_refused_if_a_mask_could_stand_for_either_secret(edited):
    with pytest.raises(Invalid, match="which of several secrets"):
        keep_secrets(edited.format(MASK), masked(TOKENS))


@pytest.mark.parametrize(
    "meant",
    [
        f"Use TEST_TOKEN={TWO}",
        f"export PROD_TOKEN={ONE} first",
        f"TEST_TOKEN={TWO}\nLIVE_TOKEN={ONE}",
        "No tokens.",
    ],
)
def test_a_mask_keeps_the_secret_of_its_name_or_the_only_one_left(meant):
    assert original(keep_secrets(mask_secrets(meant), masked(TOKENS))) == meant


def test_a_list_item_that_could_be_either_of_two_is_refused():
    stages = [{"name": "mail", "api_key": ONE}, {"name": "chat", "api_key": TWO}]
    with pytest.raises(Invalid):
        keep_secrets([{"name": "post", "api_key": MASK}], masked(stages))


def test_a_secret_that_is_typed_over_a_mask_replaces_it():
    assert original(keep_secrets(f"api_key={TWO}", masked(f"api_key={ONE}"))) == f"api_key={TWO}"


def test_the_items_of_a_list_keep_their_secrets_when_they_move():
    stages = [{"name": "mail", "api_key": ONE}, {"name": "chat", "api_key": TWO}]
    edited = [{"name": "new"}, *mask_secrets(stages)[::-1]]
    assert original(keep_secrets(edited, masked(stages))) == [{"name": "new"}, *stages[::-1]]


def test_two_names_that_are_secrets_stay_two():
    data = {f"sk-{ONE}": 1, f"sk-{TWO}": 2}
    assert (ONE in str(masked(data)), original(masked(data))) == (False, data)


@given(PIECES, PIECES)
def test_what_is_stored_is_read_back_whole_and_as_masked_as_it_was_saved(earlier, text):
    with remembering():
        masked(earlier)
        saved = masked(text)
    read = masked(stored(saved))
    assert (read, original(read)) == (saved, text)
