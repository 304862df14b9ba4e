"""Versioned text: the history, stale check and editor of playbooks, documents, checklists and memory."""
