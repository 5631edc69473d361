from types import SimpleNamespace

import pytest

from tokenthrift.replay.caches import NOTHING, BreakpointCache, PrefixCache


def serve(cache, end, *breakpoints, at=0):
    """Each part has 600 tokens, and the preamble none."""
    call = SimpleNamespace(end=end, at=at, cache_seconds=300)
    return cache.serve(call, [*breakpoints, end], lambda prefix: 600 * prefix)


@pytest.fixture
def cache():
    return BreakpointCache(list(range(50)))


def test_a_growing_request_reads_the_one_before(cache):
    assert [serve(cache, end) for end in (1, 2, 5)] == [(NOTHING, NOTHING), (NOTHING, 2), (2, 5)]


@pytest.mark.parametrize(("breakpoints", "read"), [([], NOTHING), ([3], 3)])
def test_an_edit_loses_all_but_what_a_breakpoint_stored(cache, breakpoints, read):
    serve(cache, 5, *breakpoints)
    cache.forget_beyond(4)
    assert serve(cache, 5).read == read


@pytest.mark.parametrize(("added", "read"), [(19, 2), (20, NOTHING)])
def test_an_entry_is_found_only_near_a_breakpoint(cache, added, read):
    serve(cache, 2)
    assert serve(cache, 2 + added).read == read


@pytest.mark.parametrize(("at", "read"), [(299, 2), (300, NOTHING)])
def test_reading_a_longer_entry_does_not_keep_a_shorter_one_alive(cache, at, read):
    serve(cache, 3, 2)
    serve(cache, 3, at=200)
    cache.forget_beyond(2)
    assert serve(cache, 3, at=at).read == read


def test_a_prefix_cache_serves_all_that_comes_before_an_edit_until_it_expires():
    cache = PrefixCache("gpt-5.2")
    assert [serve(cache, end) for end in (1, 4, 5)] == [(NOTHING, NOTHING), (NOTHING, 4), (4, 5)]
    cache.forget_beyond(3)
    assert [serve(cache, 5, at=at).read for at in (1, 301)] == [3, NOTHING]
