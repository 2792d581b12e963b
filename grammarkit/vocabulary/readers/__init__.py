"""One reader for each family of tokenizers."""
