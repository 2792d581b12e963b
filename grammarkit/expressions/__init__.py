"""What every front end needs to build the core's expressions, and to read them back."""
