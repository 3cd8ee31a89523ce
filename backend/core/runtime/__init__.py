"""Running experiments: jobs, lanes, worker processes and the cache of results."""
