import pytest

from textaug_kit.learners import catalogue
from textaug_kit.learners.training import Training


@pytest.fixture
def trained_on(monkeypatch):
    """The tables that the learner "spy" is given."""
    tables = []

    def spy(table, training):
        tables.append(table)
        return catalogue.as_learner("tfidf").train(table, Training(tune=False))

    monkeypatch.setattr(
        catalogue, "LEARNERS", [*catalogue.LEARNERS, catalogue.Learner("spy", "", spy)]
    )
    return tables
