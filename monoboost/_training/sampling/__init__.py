"""Doing less in each round: a working set of the rows, and a shortlist of the features."""
