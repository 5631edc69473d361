"""The functions that take one text."""

import re
import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import reasonblocks.token_saving as peer

import tokenthrift as ours
from benches.inputs import SHAPES, fresh, joined, repeated, results, steps
from tokenthrift import _core

peer_heuristic = partial(
    peer.compress_text_perplexity, classifier=peer._heuristic_classifier_factory()
)


def over(table, function, texts, renew=fresh):
    def prepare():
        unused = list(map(renew, texts))

        def work():
            for text in unused:
                function(text)

        return work

    return table.time(prepare, len(texts))


def test_truncation(table):
    long = results(1800)
    wide = [text[:500] + "错" + text[500:] for text in long]
    for name, texts in [
        ("typical", long),
        ("wide", wide),
        ("emoji", [text.replace("错", "🎉") for text in wide]),
        ("tiny", SHAPES["tiny"]()),
    ]:
        theirs = {"reasonblocks": over(table, peer.compress_tool_output, texts)}
        table.row(
            f"`compress_tool_output`, {name}", over(table, ours.compress_tool_output, texts), theirs
        )
    # One string 200 times: copying 50 MB for each call would leave only cache misses to time.
    giants = SHAPES["50 MB"]() * 200
    ours_time, theirs = (
        over(table, module.compress_tool_output, giants, str) for module in (ours, peer)
    )
    table.row("`compress_tool_output`, 50 MB", ours_time, {"reasonblocks": theirs})


@pytest.mark.parametrize("shape", SHAPES)
def test_word_spans(table, shape):
    texts = SHAPES[shape]()
    theirs = {"`re.findall`": over(table, re.compile(r"\S+").findall, texts)}
    table.row(f"`word_spans`, {shape}", over(table, ours.word_spans, texts), theirs)


@pytest.mark.parametrize("shape", SHAPES)
def test_word_compression(table, shape):
    texts = SHAPES[shape]()
    mine, theirs = (over(table, f, texts) for f in (ours.compress_text_perplexity, peer_heuristic))
    table.row(f"Word compression, {shape}", mine, {"reasonblocks": theirs})


@pytest.mark.parametrize("kind", ["ASCII", "not ASCII"])
def test_word_compression_of_long_results(table, kind):
    if kind == "ASCII":
        texts = results(1800)
    else:
        texts = [text for _, _, text in steps() if len(text) > 1800 and not text.isascii()][:200]
    if not texts:
        pytest.skip("the runs have no such result")
    mine, theirs = (over(table, f, texts) for f in (ours.compress_text_perplexity, peer_heuristic))
    work = f"Word compression, results over 1,800 characters, {kind}"
    table.row(work, mine, {"reasonblocks": theirs})


@pytest.mark.parametrize("shape", ["typical", "200 KB"])
def test_python_classifier(table, shape):
    def by_length(words):
        return [len(word) > 3 for word in words]

    mine, theirs = (
        over(table, partial(module.compress_text_perplexity, classifier=by_length), SHAPES[shape]())
        for module in (ours, peer)
    )
    table.row(f"Word compression, Python classifier, {shape}", mine, {"reasonblocks": theirs})


def test_keep_mask(table):
    text = joined(200_000)
    mask = np.random.default_rng(0).random(len(text.split())) < 0.5
    for name, given in [("array", mask), ("list", mask.tolist())]:
        seconds = over(table, partial(ours.apply_keep_mask, mask=given), [text])
        table.row(f"`apply_keep_mask`, 200 KB, {name}", seconds, chars=len(text))


@pytest.mark.parametrize("shape", [shape for shape in SHAPES if shape != "tiny"])
def test_tidy_and_digest(table, shape):
    texts = SHAPES[shape]()
    size = sum(len(text.encode()) for text in texts) / len(texts)
    for name, function in [
        ("Tidying", _core.tidy_text),
        ("Digesting", partial(_core.digest_text, strength=0.5)),
    ]:
        table.row(f"{name}, {shape}", over(table, function, texts), chars=size)


def test_step_score(table):
    from reasonblocks import ReasonBlocks

    texts = [repeated(text, 600) for text in results(200)]
    theirs = {"reasonblocks": over(table, ReasonBlocks.score_step, texts)}
    table.row("`score_step`", over(table, ours.ReasonBlocks.score_step, texts), theirs)


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("`zlib`, for scale", lambda text: zlib.compress(text.encode(), 1)),
        ("word compression", ours.compress_text_perplexity),
        ("digesting", partial(_core.digest_text, strength=0.5)),
    ],
)
def test_two_threads(table, name, function):
    texts = [joined(2_000_000)] * 8
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(2) as two:
        alone, both = (
            table.time(lambda p=p: lambda: list(p.map(function, texts))) for p in (one, two)
        )
    table.row(f"Two threads, {name}, 16 MB", both, {"one thread": alone})
