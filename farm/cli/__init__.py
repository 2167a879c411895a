"""Typer commands and terminal output. Heavy imports stay inside commands, so that help is instant."""
