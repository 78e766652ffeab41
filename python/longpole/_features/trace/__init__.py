"""Runs a command under the interposer, and has the worker pack what it leaves."""
