"""Folds, ridge, networks, the job plan and its runner."""
