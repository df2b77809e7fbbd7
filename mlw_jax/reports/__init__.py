"""Summaries, tables and figures of the runs that sweeps have made."""
