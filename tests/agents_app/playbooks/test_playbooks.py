from tests.support.clients import Api
from tests.support.threads import together


def test_every_change_is_a_version_and_a_restore_is_one_more(api, pages):
    versions = [api.put("/playbooks/voice", body=body)["version"] for body in ("One", "One", "Two")]
    assert versions == [1, 1, 2]
    assert "Changes from version 1" in pages.read("/playbooks/voice?version=2")
    pages.submit("/playbooks/voice/restore/1")
    assert api.post("/playbooks/voice/restore", version=2)["version"] == 4
    assert [row["body"] for row in api.items("/playbooks/voice/versions")] == ["Two", "One", "Two", "One"]
    assert api.refused("POST", "/playbooks/voice/restore", version=9)[0] == 422


def test_a_stale_save_is_refused_and_leaves_nothing(api):
    api.put("/playbooks/voice", body="One")
    api.put("/playbooks/voice", body="Two", base_version=1)
    for slug, base in [("voice", 1), ("voice", 0), ("new", 3)]:
        assert api.refused("PUT", f"/playbooks/{slug}", body="Mine", base_version=base)[0] == 409
    assert [(book["slug"], book["body"]) for book in api.items("/playbooks")] == [("voice", "Two")]


def test_a_stale_form_keeps_the_text_shows_the_difference_and_can_be_sent_again(api, pages):
    api.put("/playbooks/voice", body="First")
    api.put("/playbooks/voice", body="Theirs")
    response = pages.submit("/playbooks/voice/edit", body="Mine\r\nagain", version=1)
    assert response.status_code == 409
    assert all(text in response.text for text in ("Theirs", "Mine", 'name="version" value="2"'))
    pages.submit("/playbooks/voice/edit", body="Mine\r\nagain", version=2)
    assert api.get("/playbooks/voice")["body"] == "Mine\nagain"


def test_of_two_saves_at_once_one_wins(transactional_db, api):
    api.put("/playbooks/voice", body="First")

    def save(client, body):
        return client.send("PUT", "/playbooks/voice", {"body": body, "base_version": 1}).status_code

    assert sorted(together(save, [(api, "Mine"), (Api("admin"), "Theirs")])) == [200, 409]


def test_the_limit_is_two_megabytes_of_bytes(api, pages):
    assert api.put("/playbooks/big", body="é" * 2**20)["version"] == 1
    status, detail = api.refused("PUT", "/playbooks/big", body="é" * 2**20 + "x")
    assert (status, "2 MB" in detail) == (413, True)
    assert pages.submit("/new/playbook", slug="bigger", body="x" * (2**21 + 1), version=0).status_code == 413


def test_tags_stay_unless_they_are_given(api):
    api.put("/playbooks/voice", body="One", tags=["Launch"])
    assert api.put("/playbooks/voice", body="Two")["tags"] == ["launch"]
    assert api.put("/playbooks/voice", body="Two", tags=[])["version"] == 3


def test_a_playbook_written_from_an_agents_page_is_given_to_it(api, pages, agent):
    pages.submit("/new/playbook?agent=writer", slug="voice", body="Be brief.", version=0)
    assert api.get("/agents/writer")["playbooks"] == ["voice"]


def test_markup_in_a_playbook_is_never_live(api, pages):
    body = "# Voice\n<script>alert(1)</script>"
    api.put("/playbooks/voice", body=body)
    for shown in (pages.read("/playbooks/voice"), pages.submit("/new/playbook/preview", body=body).text):
        assert ("Voice</h" in shown, "<script>alert" in shown) == (True, False)
