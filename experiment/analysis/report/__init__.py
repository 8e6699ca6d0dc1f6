"""One offline HTML page about a study or a pilot."""
