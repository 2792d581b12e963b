"""Runs a request through transformers' own `generate`."""
