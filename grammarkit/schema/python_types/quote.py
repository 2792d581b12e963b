"""The public `Quote`."""

from typing import Annotated, TypeAlias

from pydantic import Field

Quote: TypeAlias = Annotated[str, Field(json_schema_extra={"format": "quote"})]
"""A `str` that is a stretch of the text given as `quotes`: it is not empty, and cuts no word."""
