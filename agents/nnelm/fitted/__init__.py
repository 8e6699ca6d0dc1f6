"""`nnelm-fitted`: nnELM with a read-out, durations and reports that are fitted to people."""
