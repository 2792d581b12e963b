"""From a schema's documents to terms."""
