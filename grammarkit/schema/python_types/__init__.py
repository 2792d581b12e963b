"""From a Python type to its schema, through pydantic."""
