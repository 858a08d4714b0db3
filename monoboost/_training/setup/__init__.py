"""All that is settled before the first round: features, classes, bins and the start."""
