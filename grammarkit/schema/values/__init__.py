"""The notation for sets of JSON values that the stages share: terms, and the shapes that they come to."""
