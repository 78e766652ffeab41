"""The store as a web site. ``site`` makes every page; ``server`` serves them, and ``folder`` writes them."""
