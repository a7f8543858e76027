"""The kinds of effect. To add one, write an `Effect` in a file here and list it in `kinds.py`."""
