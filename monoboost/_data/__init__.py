"""From the user's arguments to one checked `Dataset`. `reader.py` is the way in."""
