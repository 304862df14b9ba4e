"""Tool calls that wait for a person to approve them, or to say what came of them."""
