"""One writer at a time, across hosts.

The lock is Neo4j's own write lock on one node, held by a transaction that never commits, so it ends with its holder's
connection. A host that vanishes without closing the connection stops beating, and the next writer ends its transaction.
"""

import os
import random
import secrets
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from cypher.database import Database, Row, Transaction
from cypher.driver import neo4j
from support.errors import MellitusError
from support.progress import log

SECONDS_BETWEEN_BEATS = 10.0
SECONDS_UNTIL_DEAD = 300.0

BEAT = "CALL tx.setMetaData({mellitus_writer: $holder, beat: timestamp()})"
HOLDERS = """SHOW TRANSACTIONS YIELD transactionId, metaData, status, database
WHERE metaData.mellitus_writer IS NOT NULL AND NOT status STARTS WITH 'Terminated' AND database = $database
RETURN transactionId AS id, metaData.mellitus_writer AS holder, (timestamp() - metaData.beat) / 1000.0 AS silence"""
STORE = "MATCH (store:MellitusStore {mellitus_key: 'store'})"


@contextmanager
def write_lock(database: Database, wait_seconds: float) -> Iterator[None]:
    token = secrets.token_hex(8)
    holder = f"process {os.getpid()} on {socket.gethostname()}, {token}"

    def still_held(transaction: Transaction) -> None:
        if not transaction.read(f"{STORE} WHERE store.writer = $token RETURN 1", token=token):
            raise MellitusError("Another writer took over the graph while this one was silent. Run the command again.")

    with database.explained(), _turn(database, holder, wait_seconds) as held:
        held.run("MATCH (lock:MellitusStore {mellitus_key: 'lock'}) SET lock.held = true").consume()
        released = threading.Event()
        heart = threading.Thread(target=_beat, args=(held, holder, released), daemon=True)
        heart.start()
        unguarded = database.before_write
        try:
            database.write(f"{STORE} SET store.writer = $token", token=token)
            database.before_write = still_held
            yield
            database.write(f"{STORE} REMOVE store.writer")
        finally:
            database.before_write = unguarded
            released.set()
            heart.join()


def writers(database: Database) -> list[Row]:
    """Who holds the lock, and for how many seconds they have been silent."""
    # As a write, so that a cluster sends it to the server that has the lock.
    return database.write(HOLDERS, database=database.read("CALL db.info() YIELD name")[0]["name"])


@contextmanager
def _open_transaction(database: Database) -> Iterator["neo4j.Transaction"]:
    session = database.session()
    try:
        yield session.begin_transaction(timeout=0)
    finally:
        # Rolling back fails if the transaction has already been ended for us, which is as good.
        with suppress(neo4j.exceptions.GqlError):
            session.close()


@contextmanager
def _turn(database: Database, holder: str, wait_seconds: float) -> Iterator["neo4j.Transaction"]:
    """Claim first and look second, so that of two who come at once, neither goes on to wait without a limit."""
    deadline = time.monotonic() + wait_seconds
    announced = False
    while True:
        with _open_transaction(database) as own:
            own.run(BEAT, holder=holder).consume()
            other = next((row for row in writers(database) if row["holder"] != holder), None)
            if other is None:
                yield own
                return
        if other["silence"] > SECONDS_UNTIL_DEAD:
            database.write("TERMINATE TRANSACTION $id", id=other["id"])
        elif time.monotonic() >= deadline:
            raise MellitusError(f"Another Mellitus ({other['holder']}) is writing. Try again when it has finished.")
        elif not announced:
            log.info("Waiting for another Mellitus (%s) to finish writing", other["holder"])
            announced = True
        time.sleep(random.uniform(0.1, 0.6))


def _beat(held: "neo4j.Transaction", holder: str, released: threading.Event) -> None:
    # If the connection breaks, the writer finds out at its next write.
    with suppress(neo4j.exceptions.GqlError):
        while not released.wait(SECONDS_BETWEEN_BEATS):
            held.run(BEAT, holder=holder).consume()
