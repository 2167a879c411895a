"""The Farm interface, with one implementation on a store and one on a head's HTTP API."""
