"""PerFit: personalisation by two low-rank edits of a hidden state."""
