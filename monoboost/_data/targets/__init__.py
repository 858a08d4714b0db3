"""What is known of each row beside its features: label, weight, offset, exposure and query."""
