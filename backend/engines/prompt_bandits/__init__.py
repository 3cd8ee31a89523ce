"""Choosing prompts by two scores with pure-exploration bandits."""
