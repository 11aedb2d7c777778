"""Judging measurements. Pure."""
