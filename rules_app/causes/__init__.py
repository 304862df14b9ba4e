"""Why an agent fails: its ranked causes, and the patterns and rules that are made of them."""
