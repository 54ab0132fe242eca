"""Make the nodes and relationships that Mellitus owns equal to tables, writing only what differs.

Each of ours carries `mellitus_digest`, a hash of its content, and a node also `mellitus_key`. Nothing else is changed.
"""
