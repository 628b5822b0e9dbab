"""From recordings or tables to a fitted model, and from recordings to verdicts."""
