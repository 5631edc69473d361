"""Imports run one way, so that each layer can be read without those above it."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import tokenthrift

PACKAGE = Path(tokenthrift.__file__).parent
LAYERS = [
    {"_core", "_lazy"},
    {"core"},
    {"formats", "store", "fsm", "state"},
    {"compression", "monitors", "steering"},
    {"adapters"},
    {"client", "config", "token_saving", "__init__"},
    {"replay"},
    {"cli", "__main__"},
]
FRAMEWORKS = ("langchain", "langgraph", "anthropic", "openai", "httpx")


def imports():
    """By module, all that it imports, also lazily or for types alone."""
    found = {}
    for path in PACKAGE.rglob("*.py"):
        name = ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__")
        found[name] = set()
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                found[name] |= {f"{node.module}.{alias.name}" for alias in node.names}
            elif isinstance(node, ast.Import):
                found[name] |= {alias.name for alias in node.names}
    return found


def own_imports():
    every = imports()

    def module_of(name):
        name = name.removeprefix("tokenthrift.")
        while name and name not in every and name != "_core":
            name = name.rpartition(".")[0]
        return name or "__init__"

    return {
        module: {module_of(name) for name in names if name.startswith("tokenthrift.")} - {module}
        for module, names in every.items()
    }


def layer(module):
    return next(at for at, names in enumerate(LAYERS) if module.partition(".")[0] in names)


def test_no_module_imports_one_above_it():
    pairs = [(module, used) for module, all_used in own_imports().items() for used in all_used]
    assert [(module, used) for module, used in pairs if layer(used) > layer(module)] == []


def test_there_is_no_cycle():
    graph = own_imports()
    assert set(TopologicalSorter(graph).static_order()) >= graph.keys()


def test_the_core_imports_no_framework():
    core = [names for module, names in imports().items() if module.startswith("core")]
    assert [name for names in core for name in names if name.startswith(FRAMEWORKS)] == []
