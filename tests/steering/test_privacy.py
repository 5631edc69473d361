"""No value from a run reaches the store, another scope or a service."""

import random
import string

import pytest
from langchain_core.embeddings import Embeddings
from langchain_core.language_models import FakeListChatModel

from tests.monitors.scripts import MISSING_YAML, Stage, Step, sh
from tests.steering.runs import advice
from tokenthrift import ReasonBlocksAPI, ReasonBlocksConfig, build_middleware
from tokenthrift.steering.outlines import outline_call, outline_text

ORDINARY = ["dragon", "sunshine", "walnut", "harriet", "okafor", "lindqvist", "welcome", "admin"]
ERRORS = [
    "Error: login failed for {}",
    "{}: connection refused",
    "ValueError: invalid value '{}' in the request",
    "{}Error: the request timed out",
    "Error: vendor.{}.Rejected: permission denied",
    "Error: cannot open /home/{}/notes.txt: No such file or directory",
    "Error: cannot open report.{}: permission denied",
    "Error: Command '['ship', '--password', '{}']' returned non-zero exit status 1.",
    "Error: could not connect to postgres://app:{}@db.example/shop",
    '{{"error": "the account of {} is locked"}}',
    "Error: duplicate row (name)=({}) in table",
    "Error: invalid token {}",
]
CALLS = [
    "{} --force",
    "{}",
    "./{}.sh --force",
    "git {}",
    "git checkout -b {}",
    "make {}",
    "npm run {}",
    "pip install {}",
    "python -m {}",
    "deploy --{}",
    "deploy --{}=1 -{}",
    "mysql -u root -p{} shop",
    "{}=1 make",
    "export API_KEY={}",
    "cp /home/{}/setup.py notes.{}",
    "echo {} | sudo -S make install > {}.log",
    "curl -H 'X-Id: {}' https://{}.example/",
    "docker login <<< {}",
]


def planted(rng):
    """A value, and the parts of it that must not be found. None is short enough for chance."""

    def drawn(alphabet, count):
        return "".join(rng.choices(alphabet, k=count))

    word, other = rng.sample(ORDINARY, 2)
    letters, digits = drawn(string.ascii_lowercase, 9), drawn(string.digits, 12)
    mixed, foreign = drawn(string.ascii_letters + string.digits, 20), drawn("абвгдежз李王张", 6)
    return rng.choice(
        [
            (word, [word]),
            (word.upper(), [word]),
            (f"{word.title()} {other.title()}", [word, other]),
            (f"{word.title()}{other.title()}", [word, other]),
            (f"{word}_{other}", [word, other]),
            (f"{word}.{other}@{letters}.org", [word, other, letters]),
            (f"{word}' \"{other}) ;{letters}!", [word, other, letters]),
            (letters, [letters]),
            (digits, [digits]),
            (mixed, [mixed]),
            (foreign, [foreign]),
        ]
    )


class Listener(Embeddings):
    def __init__(self):
        self.heard = []

    def embed_query(self, text):
        self.heard.append(text)
        return [1.0]

    def embed_documents(self, texts):
        return list(map(self.embed_query, texts))


class Parrot(FakeListChatModel):
    def _call(self, messages, *args, **kwargs):
        return messages[-1].text


@pytest.mark.parametrize("seed", range(4))
def test_no_planted_value_is_stored_embedded_or_told_to_another_scope(file, seed):
    rng, parts, listener = random.Random(seed), set(), Listener()
    model = Parrot(responses=[]) if seed % 2 else None
    api = ReasonBlocksAPI(store=file, embeddings=listener, distillation_model=model)

    def fill(form):
        values = [planted(rng) for _ in range(form.count("{}"))]
        parts.update(part.lower() for _, hidden in values for part in hidden)
        return form.format(*(value for value, _ in values))

    for customer in ["acme"] * 20 + [None] * 3:
        command = fill(rng.choice(CALLS))
        stuck = sh(command, fill(rng.choice(ERRORS)), 1, fill("I will try {} again."))
        tool = Step(fill(rng.choice(["{}", "send_{}"])), {fill("{}"): 1, "path": fill("{}.{}")})
        fixes = [tool, sh(fill(rng.choice(CALLS)) + " && make clean", fill("{}"))]
        task, name = fill("Help {}."), fill("{}")
        labels = {"task": task, "note": fill("{}"), fill("{}"): 1}
        config = ReasonBlocksConfig(customer_id=customer, enable_token_saving=False)
        [steering] = build_middleware(config, api, run_metadata=labels)
        stage = Stage({task: [*[stuck] * 4, *fixes, sh(command, "Fine.")]}, [steering])
        stage.run(task, configurable={rng.choice(["thread_id", "run_id"]): name})
        steering.mark_failure(reason=fill(rng.choice(ERRORS)), run_id=name)
        assert steering.stats.errors == 0

    assert sum(pattern.seen for pattern in api.patterns(customer_id="acme")) >= 15
    assert len(api.runs()) == 23
    assert listener.heard
    told = {scope: advice(api, customer_id=scope) for scope in ("acme", "globex", None)}
    assert [scope for scope, text in told.items() if "An earlier run" in text] == ["acme"]
    stored = file.read_bytes().decode(errors="ignore")
    seen = " ".join([stored, *listener.heard, *told.values()]).lower()
    assert [part for part in parts if part in seen] == []


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (MISSING_YAML, "ModuleNotFoundError: No module named ..."),
        ("bash: jq: command not found", "bash: jq: command not found"),
        ('{"error": "429 Too Many Requests", "id": 7}', "429 too many requests"),
        ("Error: EADDRINUSE: port 3000 is in use", "Error: EADDRINUSE: port ... is in use"),
        ("acme.OkaforError: can't write", "...Error: can't write"),
        ("Command '['a', 'b']' returned non-zero", "Command ... returned non-zero"),
        # Listed words, in places that make them values.
        ("KeyError: 'network'", "KeyError: ..."),
        ("the password open source network was rejected", "the password ... was rejected"),
        ("no such user test on the server", "no such user ... on the server"),
        ("no record of Link Field", "no record of ..."),
        ("not found: Field Okafor", "not found: ..."),
        ("wrong input: network", "wrong input: ..."),
    ],
)
def test_the_outline_of_a_text(text, kept):
    assert outline_text(text) == kept


@pytest.mark.parametrize(
    ("call", "kept"),
    [
        ("echo test | sudo apt-get -y install jq", "echo ... | sudo apt-get -y install ..."),
        (
            "python3.12 -m pip install -r requirements.txt",
            "python -m pip install -r requirements.txt",
        ),
        ("rm -rf node_modules && npm ci 2>&1", "rm -rf node_modules && npm ci 2>&1"),
        ("uv run pytest --no-header tests/test_a.py", "uv run pytest --no-header ..."),
        ("npm run db:migrate", "npm run db:migrate"),
        ("chmod +x /home/ann/go.sh", "chmod ... FILE.sh"),
        ("refresh_token account_id=...", "refresh_token account_id=..."),
        ("write_file path=a/package.json", "write_file path=package.json"),
        # Listed words, in places that make them values.
        ("docker login -u test -p build", "docker login -u ... -p ..."),
        ("vault --token --force login", "vault --token ... login"),
        ("git checkout test", "git checkout ..."),
        ("mysql -pinstall test", "mysql ..."),
        ("make <<< install", "make <<< ..."),
        ("network", "..."),
    ],
)
def test_the_outline_of_a_call(call, kept):
    assert outline_call(call) == kept
