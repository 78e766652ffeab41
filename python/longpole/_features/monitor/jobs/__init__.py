"""A job from its spec to its stored run."""
