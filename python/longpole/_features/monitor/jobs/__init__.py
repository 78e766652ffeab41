"""A job from its plan to its stored run."""
