import pytest

from tests.cli.command import run
from tests.replay.sample_logs import source_file
from tokenthrift import compress_text_perplexity, compress_tool_output
from tokenthrift._core import digest_text, tidy_text

TEXT = "\x1b[31mFAILED\x1b[0m é🙂\n" + source_file(1)


def compress(*arguments, text=b""):
    return run("compress", *arguments, stdin=text)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("", compress_tool_output(TEXT)),
        ("--head 5 --tail 0", compress_tool_output(TEXT, head_chars=5, tail_chars=0)),
        ("--threshold 99999", TEXT),
        ("--strategy digest --strength 0.9", digest_text(TEXT, 0.9)),
        ("--strategy tidy", tidy_text(TEXT)),
        ("--strategy words --keep 0.3", compress_text_perplexity(TEXT, target_keep_ratio=0.3)),
    ],
    ids=range(6),
)
def test_it_prints_what_the_library_returns(arguments, expected):
    assert compress(*arguments.split(), text=TEXT.encode()).stdout_bytes == expected.encode()


@pytest.mark.parametrize("text", [b"", b"a\r\nb", b"caf\xe9 \0\xff\n"])
def test_a_short_text_passes_byte_for_byte(text):
    assert compress(text=text).stdout_bytes == text


def test_it_reads_a_named_file(tmp_path):
    (tmp_path / "out.txt").write_bytes(TEXT.encode())
    assert compress(str(tmp_path / "out.txt")).stdout_bytes == compress_tool_output(TEXT).encode()
    missing = compress(str(tmp_path / "missing"))
    assert missing.exit_code == 1
    assert "missing: No such file" in missing.stderr


@pytest.mark.parametrize(
    "arguments", ["--strength 0.9", "--head -1", "--strategy words --keep nan"]
)
def test_a_bad_or_idle_option_is_refused(arguments):
    assert compress(*arguments.split()).exit_code == 2


def test_a_text_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("tokenthrift.cli.shared.MAX_RUN_CHARS", 100)
    result = compress(text=b"x" * 101)
    assert (result.exit_code, result.stdout) == (1, "")
    assert "more than 100 bytes" in result.stderr
