"""What the tabs draw with: the chart theme, safe HTML and the types that declare a tab."""
