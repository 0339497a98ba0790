"""Classification by regression: from labelled rows to a short rule."""
