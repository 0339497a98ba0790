"""Users' tables become typed columns here."""
