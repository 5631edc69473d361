"""How well each pattern's situation matches what a run is going through."""

from typing import TYPE_CHECKING, Any

from tokenthrift._core import Topic
from tokenthrift.steering.shelves import MAX_PATTERNS_HELD, Shelved

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings


class Lexical:
    """The share of a situation's words that the query has too."""

    threshold = 0.9
    deadline = 0.5  # seconds that a step may wait for a search

    def prepare(self, shelf: list[Shelved]) -> None:
        """A shelf comes with its words."""

    def scores(self, query: str, shelf: list[Shelved]) -> list[float]:
        asked = Topic(query)
        return [topic.share_in(asked) for _, topic in shelf]


class Embedded:
    """The cosine of their embeddings. Vectors stay in memory, so a change of model is safe."""

    threshold = 0.8
    deadline = 2.0

    def __init__(self, embeddings: "Embeddings") -> None:
        self._embeddings = embeddings
        self._vectors: dict[str, Any] = {}

    def prepare(self, shelf: list[Shelved]) -> list[Any]:
        if len(self._vectors) > MAX_PATTERNS_HELD:
            self._vectors = {}
        vectors, texts = self._vectors, [pattern.situation for pattern, _ in shelf]
        if new := list(set(texts) - vectors.keys()):
            vectors.update(zip(new, map(_unit, self._embeddings.embed_documents(new)), strict=True))
        return [vectors[text] for text in texts]

    def scores(self, query: str, shelf: list[Shelved]) -> list[float]:
        if not shelf:
            return []
        asked = _unit(self._embeddings.embed_query(query))
        return [float(vector.dot(asked)) for vector in self.prepare(shelf)]


def _unit(vector: list[float]) -> Any:
    import numpy as np

    array = np.asarray(vector, dtype=np.float32)
    return array / (np.linalg.norm(array) or 1)
