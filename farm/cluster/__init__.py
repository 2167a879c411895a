"""The only importer of Ray: the coordinator and its adapter actors."""
