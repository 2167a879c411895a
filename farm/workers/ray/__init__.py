"""The only importer of Ray: its nodes, and workers as its actors."""
