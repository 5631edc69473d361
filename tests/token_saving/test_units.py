"""A digest keeps what was asked about, and never a value without its label."""

import json
import re

import pytest

from tests.token_saving.aging import NAMES, PLACES, bash, prose, view, views
from tokenthrift import compress_tool_output

LOOKUP = "lookup", {"page": 1}


def joined(form, separator="", before="", after=""):
    return lambda rows: before + separator.join(form.format(*row) for row in rows) + after


def as_json(record, **style):
    return lambda rows: json.dumps({"hits": [record(*row) for row in rows]}, **style)


# Each writes rows of a label, a value and some padding.
LAYOUTS = {
    "toml": joined("[site.{0}]\nnote = '{2}'\nfee = {1}\n", "\n"),
    "yaml documents": joined("kind: Site\nmetadata:\n  name: {0}\nnote: {2}\nfee: {1}\n", "---\n"),
    "yaml list": joined("  - note: {2}\n    fee: {1}\n    name: {0}\n", before="sites:\n"),
    "xml": joined(
        "  <site>\n    <name>{0}</name>\n    <note>{2}</note>\n    <fee>{1}</fee>\n  </site>\n",
        before="<sites>\n",
    ),
    "flat xml": joined("<doc>\n<source>{0}</source>\n<text>{2}</text>\n<fee>{1}</fee>\n</doc>\n"),
    "csv": joined("{0},{2},{1}\n", before="site,note,fee\n"),
    "markdown table": joined("| {0} | {2} | {1} |\n", before="| site | note | fee |\n|-|-|-|\n"),
    "underlined": joined("{0}\n==========\n\n{2}\n\nThe fee is {1}.\n", "\n"),
    "plain titles": joined("Site {0}\n\n{2}\n\nThe fee is {1}.\n", "\n"),
    "name first": joined("{0}\nnote: {2}\nfee: {1}\n"),
    "paragraphs": joined("{0}\n{2}\nThe fee is {1}.\n", "\n"),
    "search results": joined("Title: {0}\nURL: https://a.test\n\n{2}\nfee {1}\n", "\n", "Found:\n"),
    "numbered": joined("1. {0}\n   {2}\n   fee {1}\n"),
    "psql expanded": joined("-[ RECORD ]----\nsite | {0}\nnote | {2}\nfee  | {1}\n"),
    "chat": joined("[10:02] {0}: {2} The fee is {1}.\n"),
    "source last": joined("{2}\nThe fee is {1}.\nSource: {0}\n", "\n"),
    "html": joined(
        "<h2>{0}</h2><p>{2}</p><p>The fee is {1}.</p>",
        before="<html><style>" + ".a{color:#123456}" * 200 + "</style>",
    ),
    "json lines": joined('{{"name": "{0}", "note": "{2}", "fee": {1}}}\n'),
    "json, label last": as_json(lambda a, b, c: {"text": c, "fee": b, "meta": {"source": a}}),
    "json, nested": as_json(lambda a, b, c: {"site": a, "data": {"note": c, "fee": b}}, indent=2),
    "json, keyed": lambda rows: json.dumps({a: {"note": c, "fee": b} for a, b, c in rows}),
}


def rows(sentences):
    count = 40 if sentences == 1 else 10
    labels = [name.replace("-", "_") for name in NAMES[:count]]
    return [
        (label, f"{700 + n}.25", prose(sentences, n, " ").strip()) for n, label in enumerate(labels)
    ]


@pytest.mark.parametrize("sentences", [1, 6, 12])
@pytest.mark.parametrize("call", [LOOKUP, bash("cat sites.dat"), bash("./sites")], ids=str)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_record_asked_about_stays_and_no_value_loses_its_label(layout, call, sentences):
    records = rows(sentences)
    output, (label, value, _) = LAYOUTS[layout](records), records[6]
    shown = view(f"What is the fee at {label}?", call, output)
    assert label in shown
    assert value in shown
    assert [label for label, value, _ in records if value in shown and label not in shown] == []
    assert len(shown) < 0.7 * len(output)


@pytest.mark.parametrize("layout", ["csv", "markdown table"])
def test_a_row_comes_with_its_header(layout):
    output = "Exit code: 0\n" + LAYOUTS[layout](rows(1))
    assert output.split("\n")[1] in view("Show cork_bellows.", bash("./sites"), output)


def test_what_the_query_names_stays():
    output = f"{prose(40)}Ferries to Pula leave at 06:40.\n{prose(40, 1)}"
    assert "06:40" in view("Plan my trip.", ("search", {"query": "ferries Pula"}), output)


def test_a_function_that_the_user_names_stays_as_a_block():
    body = "    net := order.Total() * {0}\n    if net > limit {{\n        return limit\n    }}\n"
    functions = [
        f"func fee{name}() int {{\n{body.format(n)}}}\n\n" for n, name in enumerate(PLACES)
    ]
    shown = view("What does feeGraz return?", bash("cat fees.go"), "".join(functions) + prose(30))
    assert functions[5] in shown


@pytest.mark.parametrize(
    "correction", ["Scratch that, make it the 19th.", "Korrektur: erst am 19."]
)
def test_a_correction_stays_with_what_it_corrects(correction):
    said = [prose(3, n, " ") for n in range(14)]
    said[1], said[9] = "The audit is on the 12th.", correction
    output = "".join(f"@{name}: {text}\n" for name, text in zip(NAMES, said, strict=False))
    shown = view("When is the audit?", ("read_channel", {"id": "ops"}), output)
    assert "the 12th" in shown
    assert correction in shown


def test_a_page_keeps_its_text_and_not_its_style():
    style = "<style>\n" + "".join(f".{name} {{ margin: 100px }}\n" for name in NAMES) + "</style>\n"
    body = prose(40, separator="</p>\n<p>")
    shown = view("Sum it up.", ("fetch", {"url": "https://a.test"}), f"<html>\n{style}<p>{body}")
    assert "margin" not in shown
    assert shown.count("workshop") > 10


@pytest.mark.parametrize("count", [24, 30, 60, 400])
def test_an_unknown_tools_answer_is_no_longer_than_its_head_and_tail(count):
    output = prose(count)
    assert len(view("Go on.", LOOKUP, output, calls=2)) <= len(compress_tool_output(output))


def test_a_small_result_stays_whole_for_thirty_calls():
    step = (*bash("./sites"), prose(20))
    assert views("Go on.", step, calls=30) == [prose(20)]
    assert "omitted" in views("Go on.", step, calls=31)[0]
    assert "omitted" in views("Go on.", step, calls=6, compress_threshold_chars=500)[0]


def test_a_marker_names_what_dropped_code_mentions_but_never_a_value():
    source = "".join(f"def load_{n.replace('-', '_')}():\n    return 4711.5\n\n" for n in NAMES)
    shown = view("Go on.", bash("cat sites.py"), source, calls=40)
    listed = " ".join(re.findall(r"; mentions ([^\]]*)\]", shown)).split()
    assert listed
    assert all(f"def {name}(" in source for name in listed)
