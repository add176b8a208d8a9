"""Catalogues, templates and demo data."""
