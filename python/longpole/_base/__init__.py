"""What every layer shares: samples, units, results, errors and warnings."""
