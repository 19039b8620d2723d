"""How souls learn: observing, evaluating, reflecting and dreaming, with or without a model."""
