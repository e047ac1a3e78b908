"""Compiles, runs, submits and schedules the DAG: the only part of the library that imports kfp."""
