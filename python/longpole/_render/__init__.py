"""Blocks of text, tables and figures, and the HTML page that holds them. Nothing here knows a feature."""
