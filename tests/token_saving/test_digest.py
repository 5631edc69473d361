import json
import os
import random
from itertools import pairwise
from pathlib import Path

import pytest

from tests.support.agent import history, results, sent
from tests.token_saving import digest_samples as samples
from tests.token_saving.digest_samples import MARKER, aged, assert_faithful, call, digested, tidied
from tokenthrift import Compressor, TokenSavingMiddleware
from tokenthrift._core import Digester, digest_text, tidy_text

SOURCE = samples.source_file()
FILLER = "".join(f"step {number} of the work went as it was planned\n" for number in range(60))
SNAPSHOTS = {
    "source": (samples.numbered(SOURCE), "Read", {"file_path": "shop/books.py"}),
    "pytest": (samples.pytest_log(), "bash", {"command": "pytest -v"}),
    "orders": (samples.orders(), "list_orders", {"page": 1}),
    "chinese": (samples.chinese_page(), "查询", {"query": "库存"}),
}


@pytest.mark.parametrize("name", SNAPSHOTS)
def test_snapshot(name):
    """After training, run with UPDATE_SNAPSHOTS=1 and read the difference."""
    text, tool, args = SNAPSHOTS[name]
    task = "settle_voucher books the wrong amount. 请核对冷链车辆的温度记录。"
    digest = digested(text, tool, strength=0.64, age=20, task=task, **args)
    path = Path(__file__).parent / "snapshots" / f"digest_{name}.txt"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(digest, encoding="utf-8")
    assert digest == path.read_text(encoding="utf-8")
    assert len(digest) < len(text) * 0.6
    assert_faithful(digest, tidied(text, tool, **args))


@pytest.mark.parametrize(
    "report",
    [
        "test_b.py::test_x FAILED",
        "src/a.c:3:1: error: expected ';'",
        "thread 'main' panicked at src/main.rs:2:5:",
        "npm ERR! missing script: start",
        "cp: cannot stat 'x': No such file or directory",
        "--- FAIL: TestSum (0.00s)",
        "错误: 找不到文件",
        "npm error code E404",
        "E: Unable to locate package foo",
        "CONFLICT (content): Merge conflict in a.py",
        "Unhandled exception. System.IO.IOException",
        'level=error msg="lost quorum"',
        "[error] boom happened",
        "web-7   0/1   CrashLoopBackOff   41",
        '{"id": 7, "success": false}',
        "host=h7 exit_code=137",
    ],
)
@pytest.mark.parametrize("command", ["./check", "cat check.log"])
def test_a_failure_amid_successes_survives_the_hardest_digest(report, command):
    fine = "test_failed_login ok\nresult: ok. 3 passed; 0 failed\nfailures=0, skipped=1\n"
    text = f"{fine}{FILLER}{report}\n{FILLER}{fine * 2}all done\n"
    digest = digested(text, strength=1, age=99, command=command)
    assert report in digest
    assert len(digest) < 350


@pytest.mark.parametrize(
    "report",
    [
        "rejected: non-fast-forward",
        "sums match: False",
        "could not connect to server",
        "Cannot find module 'x'",
        "java.lang.NullPointerException",
    ],
)
def test_plain_words_of_failure_count_in_output_but_not_in_a_file(report):
    text = f"{FILLER}no error so far\n{report}\n{FILLER}Done.\n"
    expected = f"[61 lines omitted]\n{report}\n[60 lines omitted]\nDone.\n"
    assert digested(text, strength=1, command="./go.sh") == expected
    assert digested(text, strength=1, command="cat notes.txt") == "[123 lines omitted]\n"


def charges(field, values):
    return json.dumps([{"id": f"ch, [{n}", field: value} for n, value in enumerate(values)])


@pytest.mark.parametrize(
    ("field", "usual", "odd"),
    [("error", None, "no funds"), ("success", True, False), ("exit_code", 0, 137), ("x", "a", "b")],
)
@pytest.mark.parametrize("row", [0, 150, 199])
def test_the_odd_row_of_a_table_is_always_kept(field, usual, odd, row):
    text = charges(field, [odd if n == row else usual for n in range(200)])
    digest = digested(text, "charge_all", strength=1)
    assert f'"ch, [{row}",{json.dumps(odd)}' in digest
    assert len(digest) < 200


def test_the_odd_row_of_comma_separated_values_is_kept():
    rows = "".join(f"h{n},{'no' if n == 70 else 'yes'}\n" for n in range(99))
    assert "h70,no\n" in digested(f"host,reached\n{rows}", "export", strength=1)


@pytest.mark.parametrize(("field", "good", "bad"), [("ok", True, False), ("httpStatus", 200, 503)])
def test_failing_rows_are_counted_however_common(field, good, bad):
    digest = digested(charges(field, [good, bad] * 100), "charge_all", strength=1)
    assert "[195 lines omitted; 97 with errors]" in digest


def test_large_answers_of_an_unknown_tool_fade_and_small_ones_stay():
    pages = results(sent(TokenSavingMiddleware(strategy="digest"), history(12)))
    assert all(len(page) < 3000 for page in pages[:10])
    assert digested(samples.orders(12), "orders_of") == tidy_text(samples.orders(12))


@pytest.mark.parametrize(("tool", "args"), [("lookup", {}), ("bash", {"command": "cat api.py"})])
def test_a_large_result_shrinks_though_each_line_has_its_own_name(tool, args):
    text = "".join(f"def load_invoice_{n}(account): ...\n" for n in range(600))
    digest = digested(text, tool, age=6, task="Which load_invoice takes an account?", **args)
    assert len(digest) < 0.8 * len(text)


@pytest.mark.parametrize("separator", ["\n", " ", ""])
def test_a_huge_text_keeps_its_outcome_and_errors(separator):
    half = FILLER.replace(" ", "é").replace("\n", separator) * 300
    text = f"exit code 3\n{half}fatal: disk full{separator}{half}the end"
    digest = digest_text(text, 0.9)
    assert all(part in digest for part in ("exit code 3", "fatal:", "the end"))
    assert len(digest) < len(text) / 100
    assert_faithful(digest, text)


def test_a_huge_table_keeps_a_failing_row_far_from_its_header():
    text = charges("success", [n != 70_000 for n in range(90_000)])
    assert '"ch, [70000",false' in digest_text(text, 0.9)


def test_a_traceback_keeps_its_exception_whatever_its_name():
    trace = 'Traceback (most recent call last):\n  File "a.py", line 1\n    go()\nshop.Oops: no\n'
    assert "shop.Oops: no" in digested(FILLER + trace + FILLER, strength=1, command="python a.py")


def test_a_marker_counts_the_errors_that_it_hides():
    text = "".join(f"FAILED case {number}\n" for number in range(30))
    expected = "FAILED case 0\n[28 lines omitted; 28 with errors]\nFAILED case 29\n"
    assert digested(text, strength=1, command="pytest") == expected


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (f"<returncode>3</returncode>\n{FILLER}", "<returncode>3"),
        (f"Chunk 7\nProcess exited with code 3\n{FILLER}", "exited with code 3"),
        (f"{FILLER}[Command finished with exit code 3]\nbye\n", "exit code 3"),
        (json.dumps({"stdout": FILLER, "exit_code": 3, "stderr": FILLER}), "exit_code: 3"),
    ],
    ids=range(4),
)
def test_the_exit_status_is_always_kept(text, status):
    digest = digested(text, strength=1, command="cat a.py")
    assert status in digest
    assert MARKER.search(digest)


def test_an_error_with_no_known_word_keeps_its_first_and_last_lines():
    digest = digested(f"Nope.\n{FILLER}Try later.", "Read", strength=1, is_error=True, path="a")
    assert digest == "Nope.\n[60 lines omitted]\nTry later."


def test_the_words_of_failure_in_source_code_are_not_errors():
    assert digested(SOURCE, strength=1, command="cat books.py") == "[89 lines omitted]\n"


@pytest.mark.parametrize("topic", ["refund", "ledger"])
def test_the_function_that_the_agent_works_on_is_kept_best(topic):
    digester = Digester(0.75)
    result, _ = digester.add_result(call(digester, "bash", command="cat books.py"), SOURCE)
    digester.next_turn()
    digester.add_text(f"The fault is in settle_{topic}: {topic}_amount has the wrong sign.", True)
    digest = aged(digester, result, 2)
    assert f"    remaining = account.balance - entry.{topic}_amount\n" in digest
    assert digest.count(topic) > max(digest.count(t) for t in samples.TOPICS if t != topic)


@pytest.mark.parametrize("strength", [0.4, 0.5, 0.6])
def test_a_kept_line_comes_with_its_function_file_or_header(strength):
    code = MARKER.sub("", digested(SOURCE, strength=strength, command="cat books.py"))
    for topic in samples.TOPICS:
        assert (topic in code) == (f"def settle_{topic}(" in code)
    table = digested(samples.orders(400), "list_orders", strength=strength, task="any tariff?")
    assert '"orders":[400 records with the fields "id","kind"' in table


def test_an_earlier_read_gives_way_to_a_later_one_which_arrives_whole():
    digester = Digester(0.3)
    first, _ = digester.add_result(call(digester, "bash", command="cat books.py"), SOURCE)
    second, shown = digester.add_result(call(digester, "bash", command="cat books.py"), SOURCE)
    assert shown == SOURCE
    assert aged(digester, first, 2) == "[89 lines omitted]\n"
    later = digester.digest(second, 1) or SOURCE
    assert all(f"def settle_{topic}(" in later for topic in samples.TOPICS)


def test_an_echo_of_the_command_is_dropped():
    echo = "".join(f"> {line}\n" for line in SOURCE.splitlines())
    digest = digested(f"{echo}saved\n", strength=0.2, command=f"tee b.py <<EOF\n{SOURCE}EOF\n./go")
    assert digest.startswith("[80 lines omitted]\n")
    assert digest.endswith("\nsaved\n")


def test_the_same_row_in_another_querys_answer_is_not_a_copy():
    digester = Digester(0.5)
    first, _ = digester.add_result(call(digester, "orders_of", user="ann"), samples.orders(12))
    digester.add_result(call(digester, "orders_of", user="bob"), samples.orders(12))
    assert aged(digester, first, 6) is None


def test_a_query_in_chinese_keeps_its_line():
    page = samples.chinese_page()
    assert "南京仓库第7区" in digested(page, "查询", age=32, task="南京的情况怎么样")
    assert "南京" not in digested(page, "查询", age=32, task="请核对库存")


def test_one_giant_line_is_cut_between_records():
    text = json.dumps(json.loads(samples.orders(3000))["orders"], separators=(",", ":"))
    digest = digested(text, command="cat orders.json", task="What about the tariff orders?")
    assert len(digest) < len(text) / 2
    assert_faithful(digest, text)
    assert all(piece.endswith(("},", "]")) for piece in MARKER.split(digest)[::3] if piece)


def test_strength_orders_the_sizes_and_zero_only_tidies():
    text = samples.pytest_log() + SOURCE
    sizes = [len(digest_text(text, strength)) for strength in (0, 0.45, 0.6, 1)]
    assert sizes[0] == len(tidy_text(text))
    assert all(larger > smaller for larger, smaller in pairwise(sizes))


@pytest.mark.parametrize("strength", [-0.1, 1.1, float("nan")])
def test_a_bad_strength_is_refused(strength):
    with pytest.raises(ValueError, match="strength must be from 0 to 1"):
        digest_text("x", strength)


def test_small_and_exact_results_stay_whole():
    digester = Digester(1)
    small, _ = digester.add_result(None, "one\ntwo\nthree\n")
    exact, shown = digester.add_result(None, samples.orders(), exact=True)
    assert shown == samples.orders()
    for result in (small, exact):
        assert digester.due_stage(result, 2) == samples.LAST_STAGE
        assert aged(digester, result, 2) is None


def test_estimates_are_close_and_change_nothing():
    def run(estimates):
        digester = Digester(0.8)
        result, _ = digester.add_result(call(digester, "bash", command="cat b.py"), SOURCE)
        guess = digester.estimate(result, 1) if estimates else None
        return guess, digester.digest(result, 1), aged(digester, result, 40)

    guess, *digests = run(True)
    assert digests == list(run(False)[1:])
    assert guess == pytest.approx(len(digests[0]) / len(SOURCE))


def test_a_batch_digests_harder():
    def size(batched):
        digester = Digester(0.5)
        digester.set_batched(batched)
        result, _ = digester.add_result(call(digester, "bash", command="cat b.py"), SOURCE)
        return len(aged(digester, result, 6) or SOURCE)

    assert size(True) < size(False)


def test_random_conversations_get_faithful_and_ever_shorter_digests():
    chance = random.Random(7)
    pieces = [
        *SOURCE.splitlines(keepends=True)[:14],
        *["\n", "\r\n", " ", "\x00", "😀", "\ud83d", "中文字", "é", "12\t", "a/b.py:", "{", '"k":'],
        *["error: x", "Traceback (most", "exit code 1", "</stdout>\n", "x" * 700, "中" * 300],
    ]
    tools = [("bash", "cat a.py"), ("bash", "./run"), ("lookup", "")]
    digests = 0
    for _ in range(150):
        digester, results = Digester(chance.random()), []
        for turn in range(10):
            tool, command = chance.choice(tools)
            asked = call(digester, tool, **({"command": command} if command else {}))
            digester.add_text(chance.choice(pieces), True)
            text = "".join(chance.choices(pieces, k=chance.randrange(60)))
            result, first = digester.add_result(asked, text, chance.random() < 0.1)
            results.append([result, first, first])
            for entry in results[:-2]:
                result, first, shown = entry
                if digest := digester.digest(result, digester.due_stage(result, turn - result)):
                    assert len(digest) < len(shown)
                    assert_faithful(digest, first)
                    entry[2], digests = digest, digests + 1
    assert digests > 500


def test_the_compressor_tidies_at_once_and_digests_later():
    messages = [{"role": "user", "content": "Make the tests pass."}]
    compressor, shown = Compressor(strategy="digest", cache=False), []
    for number, output in enumerate([samples.pytest_log(), "a", "b", "c"]):
        function = {"name": "bash", "arguments": '{"command": "pytest"}'}
        messages += [
            {"role": "assistant", "tool_calls": [{"id": str(number), "function": function}]},
            {"role": "tool", "tool_call_id": str(number), "content": output},
        ]
        shown.append(compressor.compress(messages)[2]["content"])
    assert shown[0] == shown[1] == tidy_text(samples.pytest_log())
    assert len(shown[2]) < len(shown[0]) / 3
    assert "E       AssertionError: assert 31.5 <= 30\n" in shown[2]
    assert Compressor(strategy="digest", cache=False).compress(messages)[2]["content"] == shown[3]
