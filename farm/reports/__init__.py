"""Results as files and text: HTML, Markdown, CSV, metrics, bug bundles and archives."""
