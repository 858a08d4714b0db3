"""From feature values to bins, and trees that read bins."""
