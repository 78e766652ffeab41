"""The main job: probe a file system, fit, predict, test the prediction, and report."""
