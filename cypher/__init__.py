"""All that touches Neo4j, and the concept layer."""
