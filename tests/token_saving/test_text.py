"""The kernels, against plainly right twins."""

import re

import numpy as np
import pytest
import reasonblocks.token_saving as peer
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.agent import page
from tokenthrift import (
    apply_keep_mask,
    compress_text_perplexity,
    compress_tool_output,
    make_heuristic_classifier,
    word_spans,
)

SPACES = "".join(chr(point) for point in range(0x3001) if chr(point).isspace())
ALPHABETS = ["ab_1.\0 \n\t\r\x1c", "aé\xa0\x85 \n", f"a错\ud800\udc00{SPACES}", "a😀\U00012000é \n"]
texts = (
    st.sampled_from(ALPHABETS)
    .flatmap(
        lambda letters: st.lists(
            st.tuples(st.sampled_from(letters), st.sampled_from([1, 1, 2, 9, 70]))
        )
    )
    .map(lambda runs: "".join(letter * count for letter, count in runs))
)
seeded = settings(derandomize=True, max_examples=400, deadline=None, database=None)
sizes = st.integers(0, 150)


def naive_mask(text, mask):
    gaps, words = re.split(r"\S+", text), text.split()
    out, line_has_word = "", False
    for number, (gap, word, keep) in enumerate(zip(gaps, words, mask, strict=False)):
        if number == 0 or len(f"a{gap}b".splitlines()) > 1:
            out, line_has_word = out + gap, False
        elif keep and line_has_word:
            out += gap
        if keep:
            out, line_has_word = out + word, True
    return out + gaps[-1]


@seeded
@given(texts, sizes, sizes, sizes)
def test_truncation_agrees_with_slicing_and_never_grows(text, threshold, head, tail):
    omitted = len(text) - head - tail
    cut = f"{text[:head]}\n\n[... {omitted} chars truncated ...]\n\n{text[len(text) - tail :]}"
    expected = cut if len(text) > threshold and omitted > 0 and len(cut) < len(text) else text
    got = compress_tool_output(text, threshold_chars=threshold, head_chars=head, tail_chars=tail)
    assert got == expected
    assert got.isascii() == expected.isascii()


@pytest.mark.parametrize("middle", ["x", "é", "错", "😀", "\ud800"])
@pytest.mark.parametrize("chars", [0, 1800, 1801, 50_000])
def test_truncation_matches_reasonblocks(middle, chars):
    text = "x" * (chars // 2) + middle * min(chars, 1) + "y" * (chars - chars // 2 - 1)
    assert compress_tool_output(text) == peer.compress_tool_output(text)


@seeded
@given(texts)
def test_spans_are_the_words_of_split(text):
    spans = word_spans(text)
    assert spans.shape == (len(text.split()), 2)
    assert spans.tolist() == [list(found.span()) for found in re.finditer(r"\S+", text)]


def test_every_code_point_splits_as_python_does():
    text = "a".join(map(chr, range(0x110000)))
    assert [text[a:b] for a, b in word_spans(text)] == text.split()


@seeded
@given(texts, st.randoms(use_true_random=False))
def test_masks_agree_with_a_plain_loop(text, rng):
    mask = [rng.random() < 0.5 for _ in text.split()]
    expected = naive_mask(text, mask)
    assert apply_keep_mask(text, mask) == expected
    assert apply_keep_mask(text, np.repeat(np.array(mask, bool), 2)[::2]) == expected
    assert apply_keep_mask(text, list(np.array(mask, bool))) == expected
    assert apply_keep_mask(text, [True] * len(mask)) == text


@seeded
@given(texts, st.floats(0.01, 1))
def test_thinning_keeps_the_ratio_the_order_and_the_lines(text, ratio):
    thinned = compress_text_perplexity(text, target_keep_ratio=ratio, min_content_words=0)
    words = iter(text.split())
    assert all(word in words for word in thinned.split())
    assert abs(len(thinned.split()) - ratio * len(text.split())) < 1
    assert thinned.count("\n") == text.count("\n")


@seeded
@given(texts, st.integers(1, 9))
def test_a_classifier_gets_the_words_in_windows_and_its_mask_is_applied(text, window):
    seen = []

    def every_other(words):
        seen.append(words)
        return [at % 2 == 0 for at in range(len(words))]

    got = compress_text_perplexity(
        text, classifier=every_other, window_words=window, min_content_words=0
    )
    words = text.split()
    assert seen == [words[at : at + window] for at in range(0, len(words), window)]
    assert got == naive_mask(text, [at % window % 2 == 0 for at in range(len(words))])


def test_the_ratio_holds_across_the_pieces_of_a_long_text():
    text = page(1, 20_000) * 20
    thinned = compress_text_perplexity(text, target_keep_ratio=0.3)
    assert len(thinned.split()) == int(0.3 * len(text.split()))
    assert thinned.count("\n") == text.count("\n")


@pytest.mark.parametrize("wide", ["é", "→", "😀"])
@pytest.mark.parametrize("narrow", ["x", "é", "错"])
def test_a_text_narrows_when_its_only_wide_word_goes(wide, narrow):
    lines = f"{narrow}_1 a\n" * 30_000
    thinned = compress_text_perplexity(f"{lines}{wide} {narrow}_1\n{lines}")
    expected = f"{narrow}_1\n" * 60_001
    assert thinned == expected
    assert thinned.isascii() == expected.isascii()


def test_loose_words_keep_their_places_when_empty_or_spaced():
    words = ["", "the", "a b_1", " ", "of\n", "\tnot "]
    assert make_heuristic_classifier(0.34)(words) == [False, False, True, False, False, True]


def test_a_classifier_may_change_a_mask_that_it_has_returned():
    mask = []

    def reusing(words):
        mask[:] = [word == "b" for word in words]
        return mask

    got = compress_text_perplexity(
        "a b b a", classifier=reusing, window_words=2, min_content_words=0
    )
    assert got == "b b"


def test_a_ratio_trims_a_classifiers_choice_but_never_adds_to_it():
    text = page(2)
    plain = compress_text_perplexity(
        text, classifier=lambda words: ["_" not in word for word in words], target_keep_ratio=0.3
    )
    assert "_" not in plain
    assert len(plain.split()) == int(0.3 * len(text.split()))


@pytest.mark.parametrize(
    "word",
    ["not", "No,", "don't", "won\u2019t", "(never)", "42", "src/app.py", "max_size", "camelCase",
     "ValueError:", "Traceback", "FAILED", "os.path", "找不到文件"],
)  # fmt: skip
def test_the_scorer_keeps_what_matters_first(word):
    filler = "the quick system certainly returned another ordinary message. " * 8
    words = f"{filler}{word} {filler}".split()
    assert compress_text_perplexity(" ".join(words), target_keep_ratio=0.01) == word
    assert make_heuristic_classifier(0.01)(words) == [one == word for one in words]


def test_short_and_unspaced_texts_are_left_alone():
    for text in ["a few words", "这是一段没有空格的文字。" * 500, " \n" * 100]:
        assert compress_text_perplexity(text) == text


@pytest.mark.parametrize(
    ("call", "error", "says"),
    [
        (lambda: compress_tool_output("x", tail_chars=-1), ValueError, "tail_chars"),
        (lambda: compress_tool_output("x", head_chars="9"), TypeError, "head_chars"),
        (lambda: compress_tool_output(b"x"), TypeError, "content"),
        (lambda: apply_keep_mask("a b", [True]), ValueError, "1 flags for 2 words"),
        (lambda: apply_keep_mask("a b", ["no", "no"]), TypeError, "one bool a word"),
        (lambda: compress_text_perplexity("x", window_words=0), ValueError, "window_words"),
        (lambda: compress_text_perplexity("x", target_keep_ratio=2), ValueError, "from 0 to 1"),
    ],
)
def test_bad_arguments_are_named(call, error, says):
    with pytest.raises(error, match=says):
        call()
