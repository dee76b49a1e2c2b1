"""Training and scoring the model that finds main text."""
