import numpy as np
import pytest

from models.embedding import objective
from models.graph import Graph, split


@pytest.fixture(scope="session")
def clubs():
    """Six clubs of eight. `knows` joins members of one club, and `helps` joins each club to its partner."""
    club = np.arange(48) // 8
    facts = np.stack([club[:, None] == club, club[:, None] == club ^ 1], axis=1) & ~np.eye(48, dtype=bool)[:, None]
    training, validation, test = split(np.argwhere(facts))
    types = np.eye(2, dtype=bool)[club % 2]
    whole = Graph([f"e{number}" for number in range(48)], ["knows", "helps"], ["even", "odd"], types, training)
    return whole.with_triples(training), validation, test


@pytest.fixture
def sampled(monkeypatch):
    """Train small graphs as large ones are trained."""
    monkeypatch.setitem(objective.SAMPLE_ABOVE, "cpu", 0)
