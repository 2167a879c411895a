"""From a user's request to jobs on adapters, and running them without Ray."""
