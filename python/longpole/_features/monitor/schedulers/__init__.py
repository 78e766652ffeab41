"""One file per scheduler. Nothing is imported here, so that the local supervisor starts quickly."""
