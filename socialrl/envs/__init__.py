"""Gymnasium adapters, in both directions."""
