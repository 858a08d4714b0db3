"""From what users pass to checked columns, labels and bins."""
