"""From results to verdicts, rankings and history."""
