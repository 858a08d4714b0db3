"""New leaf values for a tree whose splits stay, kept in monotone order."""
