"""Which rules a run reads, and the receipt that proves it."""
