"""How well each pattern's situation matches what a run is going through."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tokenthrift._core import Topic
from tokenthrift.steering.outlines import outline_call, outline_text
from tokenthrift.steering.pattern_cache import MAX_PATTERNS_HELD, Candidate
from tokenthrift.steering.patterns import Query

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings

_THOUGHT_CHARS = 1000


class Lexical:
    """The share of a situation's words that the query has too."""

    threshold = 0.9
    deadline = 0.5  # seconds that a step may wait for a search

    def prepare(self, candidates: list[Candidate]) -> None:
        """Candidates come with their words."""

    def scores(self, query: Query, candidates: list[Candidate]) -> list[float]:
        # The run's own words may be used here, as they stay in this process.
        asked = Topic("\n".join([*_outlines(query), query.call, query.error, *_starts(query)]))
        return [topic.share_in(asked) for _, topic in candidates]


class Embedded:
    """The cosine of their embeddings. Vectors stay in memory, so a change of model is safe."""

    threshold = 0.8
    deadline = 2.0

    def __init__(self, embeddings: "Embeddings") -> None:
        import_module("numpy")  # here, as an import in a reader's thread could be cut by a fork
        self._embeddings = embeddings
        self._vectors: dict[str, Any] = {}

    def prepare(self, candidates: list[Candidate]) -> list[Any]:
        if len(self._vectors) > MAX_PATTERNS_HELD:
            self._vectors = {}
        vectors, texts = self._vectors, [pattern.situation for pattern, _ in candidates]
        if new := list(set(texts) - vectors.keys()):
            vectors.update(zip(new, map(_unit, self._embeddings.embed_documents(new)), strict=True))
        return [vectors[text] for text in texts]

    def scores(self, query: Query, candidates: list[Candidate]) -> list[float]:
        if not candidates or not any(_outlines(query)):
            return [0.0] * len(candidates)
        asked = _unit(self._embeddings.embed_query("\n".join(_outlines(query))))
        return [float(vector.dot(asked)) for vector in self.prepare(candidates)]


def _starts(query: Query) -> list[str]:
    return [thought[:_THOUGHT_CHARS] for thought in query.thoughts]


def _outlines(query: Query) -> list[str]:
    texts = [outline_call(query.call), *map(outline_text, [query.error, *_starts(query)])]
    return list(filter(None, texts))


def _unit(vector: list[float]) -> Any:
    import numpy as np

    array = np.asarray(vector, dtype=np.float32)
    return array / (np.linalg.norm(array) or 1)
