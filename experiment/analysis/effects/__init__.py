"""The one analysis: from trials to cell means, effects and slopes, for `analyse`, the report and `power`."""
