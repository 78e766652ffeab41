"""Before against after: each side is read into measurements, which are paired, tested and judged."""
