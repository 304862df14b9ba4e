"""Groups notes by their lesson. Most of it needs numpy, which only workers load."""
