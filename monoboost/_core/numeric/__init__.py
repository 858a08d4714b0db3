"""Statistics and random draws that give the same bits on every machine."""
