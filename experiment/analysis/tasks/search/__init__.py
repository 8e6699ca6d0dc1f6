"""The measures, readers and figures of search."""
