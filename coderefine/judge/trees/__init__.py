"""The two trees that a patch is judged in: scratch copies, their sandboxes and their guests."""
