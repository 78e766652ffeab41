"""One folder for each feature, with its options, its run, its result and its view."""
