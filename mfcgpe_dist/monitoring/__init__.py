"""Following machines over time, each against its own first recordings."""
