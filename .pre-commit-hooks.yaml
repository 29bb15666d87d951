- id: knowable
  name: knowable
  description: Find data leakage in ML and backtest scripts and notebooks, without running them
  entry: knowable check --quiet
  language: python
  types_or: [python, jupyter]
  require_serial: true
  minimum_pre_commit_version: "2.9.2"
