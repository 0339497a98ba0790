"""The search for the free functions of a template, each by an ordinary search of its own."""
