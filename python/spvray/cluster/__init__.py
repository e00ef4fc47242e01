"""Runs the command's jobs on a Dask cluster: `python -m spvray.cluster run JOB --workers 4 --out DIR`.

The native module decides what the shards are, and puts their results together. Dask decides where each runs.
"""
