"""CompreSSM: a state space model that sheds its faintest states while it trains."""
