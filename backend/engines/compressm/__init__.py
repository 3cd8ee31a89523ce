"""CompreSSM: a state space model that drops its least important states while it trains."""
