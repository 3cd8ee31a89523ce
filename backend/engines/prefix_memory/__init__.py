"""PrefixMemory-Tuning: the prefix, moved out of attention."""
