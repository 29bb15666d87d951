"""Audit ML and backtest pipelines for data leakage."""
