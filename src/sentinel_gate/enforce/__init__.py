"""The path of a call: load, decide, commit, dispatch, record. Start reading at `enforcement.py`."""
