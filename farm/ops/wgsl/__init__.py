"""Reads what a WGSL module declares. Judging it is left to the compiler."""
