"""The native worker: its typed jobs and replies, and the sessions that run them and clean up."""
