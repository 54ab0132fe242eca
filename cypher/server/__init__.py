"""The managed Neo4j: its jars, its configuration and its process."""
