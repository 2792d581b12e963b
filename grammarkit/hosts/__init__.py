"""Adapters for the programs that run models. Each imports its host, so each is imported only when used."""
