"""Telling a broken upstream feed from a quiet one."""
