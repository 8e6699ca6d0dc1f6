"""One launch of a session: who it is for, the checks before it, its frame loop, and amendments."""
