"""Browser tabs that join by a link."""
