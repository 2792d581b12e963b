"""From terms to shapes, by intersection, union and complement."""
