"""Immutable, numbered releases and the pointer that names the serving one."""
