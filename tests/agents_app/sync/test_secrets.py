KEY = "zq7f3k9w2m5x8c1v4b6n0r7t"
FILE = "playbooks/voice.md"


def test_a_secret_typed_into_a_file_is_pointed_out_masked_there_and_kept_through_later_edits(api, folder):
    folder.sync()
    folder[FILE] = f"Use api_key={KEY} daily.\n"
    folder.sync()
    assert "looks like a secret" in folder.said
    assert folder[FILE] == "Use api_key=[masked] daily.\n"
    folder.sync()
    assert api.get("/playbooks/voice")["version"] == 2
    folder.replace(FILE, "daily", "weekly")
    folder.sync()
    [secret] = api.post("/reveal/playbooks/voice")["secrets"]
    assert (secret["value"], secret["places"]) == (KEY, ["body", "version 2", "version 3"])
    assert not any(KEY in text for text in folder.files().values())
