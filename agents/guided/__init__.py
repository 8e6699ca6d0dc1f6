"""The forager `guided`, whose attention holds a mixture of target templates."""
