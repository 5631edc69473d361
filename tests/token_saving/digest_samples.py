"""Tool results of our own making, and a short way to put one through the digester."""

import json
import random
import re

from tokenthrift._core import Digester

LAST_STAGE = len(Digester.STAGE_AGES)
MARKER = re.compile(r"\[(\d+) (line|char)s? omitted[^\]\n]*\]")
TOPICS = ["invoice", "refund", "voucher", "shipment", "customer", "warehouse", "ledger", "tariff"]


def call(digester, tool, **args):
    digester.next_turn()
    return digester.add_call(tool, [(key, str(value)) for key, value in args.items()])


def tidied(text, tool="bash", **args):
    digester = Digester(0.5)
    return digester.add_result(call(digester, tool, **args), text)[1]


def aged(digester, result, age):
    for _ in range(age):
        digester.next_turn()
    return digester.digest(result, digester.due_stage(result, age))


def digested(text, tool="bash", *, strength=0.5, age=20, task="", is_error=False, **args):
    digester = Digester(strength)
    digester.add_text(task, False)
    result, first = digester.add_result(call(digester, tool, **args), text, is_error)
    return aged(digester, result, age) or first


def assert_faithful(digest, whole):
    """The digest is `whole` with some spans replaced by markers that count them rightly."""
    at, parts = 0, MARKER.split(digest)
    while len(parts) > 1:
        kept, count, unit, *parts = parts
        assert whole.startswith(kept, at)
        at += len(kept)
        if unit == "char":
            at += int(count)
        else:
            assert at == 0 or whole[at - 1] == "\n"
            at += len("\n".join(whole[at:].split("\n")[: int(count)]))
    assert whole[at:] == parts[0]


def source_file():
    body = '''

def settle_{0}(account, {0}_id):
    """Books one {0} against the account, and returns what is left."""
    entry = account.find_{0}({0}_id)
    if entry is None:
        raise KeyError("failed to find the {0}")
    # Amounts are whole cents, as the {0} table stores them.
    remaining = account.balance - entry.{0}_amount
    account.history.append(("{0}", entry.created, remaining))
    return remaining
'''
    return "from decimal import Decimal\n" + "".join(map(body.format, TOPICS))


def numbered(text):
    return "".join(f"{number:6}\t{line}\n" for number, line in enumerate(text.splitlines(), 1))


def pytest_log():
    cases = [f"tests/test_{topic}.py::test_case[{n}] PASSED" for topic in TOPICS for n in range(9)]
    cases[31] = "tests/test_shipment.py::test_weight_limit \x1b[31mFAILED\x1b[0m"
    report = """
______________________ test_weight_limit ______________________
    def test_weight_limit():
>       assert parcel.gross_weight() <= 30
E       AssertionError: assert 31.5 <= 30

tests/test_shipment.py:88: AssertionError
================= 1 failed, 71 passed in 2.31s =================
"""
    return "Exit code: 1\n" + "\n".join(cases) + "\n" + report


def search_hits():
    lines = ["from shop.money import round_cents", "    total = round_cents(total)"] * 3
    hits = enumerate(lines, 1)
    return "".join(f"shop/{t}.py:{n * 17}:{line}\n" for n, line in hits for t in [TOPICS[n // 3]])


def orders(count=90):
    chance = random.Random(1)
    records = [
        {
            "id": 100 + number,
            "kind": chance.choice(TOPICS),
            "price": {"net": chance.randrange(100, 9000) / 100, "currency": "EUR"},
        }
        for number in range(count)
    ]
    return json.dumps({"page": 1, "orders": records, "next": None}, indent=2)


def chinese_page():
    places = ["北京", "上海", "广州", "成都", "西安", "杭州", "南京", "武汉"]
    lines = [f"{place}仓库第{n}区的货物已经清点完毕。" for place in places for n in range(12)]
    lines[60] = "冷链车辆的温度记录需要重新核对。"
    return "\n".join(lines)
