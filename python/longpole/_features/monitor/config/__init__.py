"""The configuration file: its keys, its mistakes, and what it asks for."""
