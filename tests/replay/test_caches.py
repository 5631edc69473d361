import pytest

from tokenthrift.replay.caches import BreakpointCache, PrefixCache
from tokenthrift.replay.prompt import Prefix


def request(blocks, size=600):
    """One block of `size` tokens a letter."""
    return [Prefix(hash(blocks[:end]), end * size, end, "text") for end in range(len(blocks) + 1)]


def test_a_growing_request_reads_the_one_before():
    cache = BreakpointCache(life=20)
    assert cache.serve(request("ab"), [2]) == (0, 1200)
    assert cache.serve(request("abcde"), [5]) == (1200, 1800)
    assert cache.serve(request("abcdef"), [5]) == (3000, 0)


def test_a_short_prefix_is_not_stored():
    cache = BreakpointCache(life=20)
    assert cache.serve(request("a"), [1]) == (0, 0)
    assert cache.serve(request("ab"), [2]) == (0, 1200)


@pytest.mark.parametrize(("breakpoints", "read"), [([5], 0), ([3, 5], 1800)])
def test_an_edit_loses_all_but_what_a_breakpoint_stored(breakpoints, read):
    cache = BreakpointCache(life=20)
    cache.serve(request("abcde"), breakpoints)
    assert cache.serve(request("abcdX"), [5]) == (read, 3000 - read)


@pytest.mark.parametrize(("added", "read"), [(19, 1200), (20, 0)])
def test_an_entry_is_found_only_near_a_breakpoint(added, read):
    cache = BreakpointCache(life=20)
    cache.serve(request("ab"), [2])
    assert cache.serve(request("ab" + "x" * added), [2 + added])[0] == read


@pytest.mark.parametrize(("calls", "read"), [(2, 1200), (3, 0)])
def test_reading_a_longer_entry_does_not_keep_a_shorter_one_alive(calls, read):
    cache = BreakpointCache(life=4)
    cache.serve(request("abc"), [2, 3])
    for _ in range(calls):
        cache.serve(request("abc"), [3])
    assert cache.serve(request("abX"), [3])[0] == read


def test_a_prefix_cache_serves_all_that_comes_before_an_edit():
    cache = PrefixCache(1024)
    served = [cache.serve(request(blocks), []) for blocks in ("a", "abcd", "abcde", "abcXe", "aY")]
    assert served == [(0, 0), (0, 2400), (2400, 600), (1800, 1200), (0, 1200)]
