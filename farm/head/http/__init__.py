"""The head's HTTP server: connections, access, the API and its OpenAPI document."""
