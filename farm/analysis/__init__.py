"""From samples to verdicts, rankings and reports."""
