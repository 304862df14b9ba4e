"""Playbooks: editing them, delivering long ones by section, and the edits that wait for an admin."""
