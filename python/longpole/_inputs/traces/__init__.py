"""What the readers of other tools' traces share."""
