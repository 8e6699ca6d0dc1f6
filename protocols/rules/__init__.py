"""The rules of a session: timed events in; screens, deadlines and outcomes out. No I/O."""
