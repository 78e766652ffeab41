"""Child processes, signals, launchers, and calls that may hang."""
