"""``score``: whether new samples are ordinary or unlikely under an earlier model."""
