"""A batch of trees to scores."""
