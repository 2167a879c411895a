"""The one-file HTML report: Python gathers the data, and the page's script draws it."""
