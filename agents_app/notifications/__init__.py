"""Messages that leave Thrice: agents' webhooks, and news for people's channels."""
