"""From the JSON of compare_peers.py to tables, a chart and a dashboard."""
