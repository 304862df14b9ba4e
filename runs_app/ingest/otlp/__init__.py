"""OpenTelemetry traces: read from the wire, put together as runs, and stored."""
