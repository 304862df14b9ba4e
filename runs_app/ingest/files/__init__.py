"""Readers that turn files into run records. They are plain functions with no database."""
