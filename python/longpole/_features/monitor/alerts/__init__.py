"""Tells people of each regression once, by e-mail, webhook or command."""
