"""List, add and delete stored patterns."""

import json
from argparse import Namespace

from tokenthrift.cli.shared import parser_for
from tokenthrift.cli.store import add_store_option, opened
from tokenthrift.monitors.wording import one_line
from tokenthrift.steering.api import ReasonBlocksAPI


def main(arguments: list[str]) -> None:
    parser = parser_for("patterns", __doc__)
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    listing = actions.add_parser("list", help="list everyone's patterns, or one customer's")
    listing.add_argument("--json", action="store_true", help="print JSON")
    adding = actions.add_parser("add", help="add a pattern, and print its id")
    adding.add_argument("guidance", help="what the agent is told")
    adding.add_argument("--tier", default="e3", help="e1: a lesson; e2: for a family; e3: always")
    adding.add_argument("--situation", default="", help="the error or words that it applies to")
    adding.add_argument("--family", default="", help="loop, error, verification, sprawl or drift")
    deleting = actions.add_parser("delete", help="delete a pattern, or all of a customer's records")
    deleting.add_argument("id", nargs="?", help="an id from `list`")
    for action, run in ((listing, _list), (adding, _add), (deleting, _delete)):
        action.add_argument("--customer", help="a customer's id")
        add_store_option(action)
        action.set_defaults(run=run)
    given = parser.parse_args(arguments)
    with opened(given.store) as api:
        given.run(api, given)


def _list(api: ReasonBlocksAPI, given: Namespace) -> None:
    patterns = api.patterns(customer_id=given.customer, everyone=given.customer is None)
    if given.json:
        print(json.dumps([pattern._asdict() for pattern in patterns], indent=2))
        return
    for pattern in patterns:
        scope = "global" if pattern.customer_id is None else f"customer {pattern.customer_id!r}"
        origin = f"learned, seen {pattern.seen}x" if pattern.remedy else "added"
        print(one_line(f"{pattern.id} {pattern.tier} {pattern.family} ({scope}, {origin})", 300))
        for name, text in (("when", pattern.situation), ("then", pattern.guidance)):
            if text:
                print(f"  {name}: {one_line(text, 500)}")
    if not patterns:
        print("No patterns are stored.")


def _add(api: ReasonBlocksAPI, given: Namespace) -> None:
    options = {name: getattr(given, name) for name in ("tier", "situation", "family")}
    print(api.add_pattern(given.guidance, customer_id=given.customer, **options).id)


def _delete(api: ReasonBlocksAPI, given: Namespace) -> None:
    if (given.customer is None) == (given.id is None):
        raise ValueError("give either a pattern's id or --customer")
    if given.id is None:
        print(f"Deleted {api.delete_customer(given.customer)} records.")
    elif api.delete_pattern(given.id):
        print("Deleted 1 pattern.")
    else:
        raise LookupError(f"no pattern has the id {given.id!r}")
