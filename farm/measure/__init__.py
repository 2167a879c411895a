"""One job on one adapter: inputs, verification, timing and the roof."""
