"""Results and settings as things to take away: files, links and the scoreboard."""
