"""Real storage, hosts, MPI and Slurm on one machine, for the tests. See docs/internals/testing.md."""
