"""Tests, corrections, intervals and ceilings: arrays in, numbers out."""
