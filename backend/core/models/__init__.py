"""Pretrained models: fetching, loading, scoring, generating and fine-tuning."""
