"""What an application's own users said of a run: a thumb, and perhaps a comment."""
