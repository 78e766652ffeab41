"""Records what a program does to its files, shows it, and replays it on other storage."""
