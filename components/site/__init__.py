"""The static edition: the same page as plain files, with instant views computed in the browser."""
