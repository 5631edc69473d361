"""What the agent must obey stays whole, and what only looks like it does not."""

import pytest

from tests.token_saving.aging import bash, prose, view, views

TEXT = f"# Harbour crane handover\n\n{prose(40)}Never lift at night.\n{prose(40, 1)}"
ANY = "Add the export."


def read(path):
    return "read_file", {"path": path}


BY_CUSTOM = [
    *map(
        read,
        [
            "GEMINI.md",
            "svc/CLAUDE.local.md",
            "C:\\repo\\AGENTS.override.md",
            ".github/copilot-instructions.md",
            ".github/instructions/python.instructions.md",
            ".github/prompts/release.prompt.md",
            ".cursor/rules/api.mdc",
            ".windsurfrules",
            ".clinerules/02-testing.md",
            ".roo/rules-code/style.md",
            ".kiro/steering/tech.md",
            ".kiro/specs/export/design.md",
            ".junie/guidelines.md",
            ".goosehints",
            ".claude/commands/ship.md",
            ".agents/skills/pdf/forms.md",
            ".gemini/commands/ship.toml",
            "CONVENTIONS.md",
            "CONTRIBUTING.rst",
            "/app/instruction.md",
            "/task/problem_statement.txt",
            "TODO",
        ],
    ),
    bash("cd /srv && head -n 400 AGENTS.md; ls"),
    bash("git show origin/main:CLAUDE.md"),
    bash("Get-Content .\\QWEN.md"),
    bash("find . -name AGENTS.md -exec cat {} +"),
    bash("cat .cursor/rules/*"),
    bash("curl -s https://example.test/repo/raw/AGENTS.md"),
    ("shell", {"command": ["bash", "-lc", "nl -ba SKILL.md | sed -n 1,300p"]}),
    ("exec", {"input": 'text(await tools.exec_command({cmd: "cat AGENTS.md"}))'}),
    ("str_replace_based_edit_tool", {"command": "view", "path": "/repo/TASK.md"}),
    ("activate_skill", {"name": "pdf"}),
    ("fetch_rules", {"rule_names": ["api"]}),
    ("AskUserQuestion", {"questions": [{"question": "Which?"}]}),
    ("request_user_input", {"prompt": "Which?"}),
    ("human", {"query": "Which?"}),
    ("write_todos", {"todos": [{"content": "Export"}]}),
    ("TaskList", {}),
    ("task_tracker", {"command": "view"}),
    ("memory", {"command": "view", "path": "/memories/progress.md"}),
    ("get_plan", {}),
    ("task", {"subagent_type": "general", "description": "Look"}),
    ("Agent", {"prompt": "Look at it", "file": "a.py"}),
    ("wait_agent", {"ids": ["a1"]}),
    ("delegate_work_to_coworker", {"task": "Look"}),
]
BY_REQUEST = [
    ("Carry out the steps in ops/cutover.txt.", bash("cat ops/cutover.txt")),
    ("Suivez la procédure de docs/bascule.md à la lettre.", read("/srv/docs/bascule.md")),
    ("docs/移行.mdの通りに進めてください。", read("docs/移行.md")),
    ("Tee kuten ohje.md sanoo.", read("ohje.md")),
    ("Can you do what notes.md says?", read("notes.md")),
    ("Follow the steps in release.yaml", read("release.yaml")),
    ("Fix #4127.", bash("gh issue view 4127 --comments")),
    ("Please take ENG-77", ("mcp__linear__get_issue", {"id": "ENG-77"})),
    ("Do https://git.test/a/b/issues/31", ("web_fetch", {"url": "https://git.test/a/b/issues/31"})),
    ("Close out issue 88", ("github", {"action": "get_issue", "number": 88})),
    ("Solve OPS-911", ("fetch_record", {"id": "OPS-911"})),
    ("Follow MIGRATING", bash("cat MIGRATING")),
    ("Fix bug 5521", ("wit_get_work_item", {"id": 5521})),
    ("Follow https://wiki.test/ops/failover", ("fetch", {"url": "https://wiki.test/ops/failover"})),
    ("Work through the crane handover page.", ("notion_get_page", {"page_id": "9f2c"})),
    ("Follow our onboarding guide.", read("docs/onboarding.md")),
    ("Read the README and follow it.", read("README.md")),
    ("Do what the ticket says.", ("get_ticket", {"id": "88"})),
]
DATA = [
    (ANY, read("docs/history.md")),
    (ANY, read("requirements.txt")),
    (ANY, read("src/rules.py")),
    (ANY, bash("grep -n lift AGENTS.md")),
    (ANY, bash("./plan.sh")),
    (ANY, ("terraform_plan", {})),
    (ANY, ("get_issue", {"id": "ENG-78"})),
    (ANY, ("list_agents", {})),
    ("When was the crane serviced, in minutes.md?", read("minutes.md")),
    ("Follow the pattern of crane.py", read("crane.py")),
]


@pytest.mark.parametrize("strategy", ["head_tail", "digest"])
@pytest.mark.parametrize(("task", "call"), [*((ANY, it) for it in BY_CUSTOM), *BY_REQUEST], ids=str)
def test_instructions_stay_whole(strategy, task, call):
    assert view(task, call, TEXT, strategy=strategy) == TEXT


@pytest.mark.parametrize(("task", "call"), DATA, ids=str)
def test_other_documents_are_cut(task, call):
    assert "Never lift" not in view(task, call, TEXT, strategy="head_tail")


def whole(task, *steps):
    """For each result, whether it is still shown in full."""
    results = [step[2] for step in steps if not isinstance(step, str)]
    shown = views(task, *steps, strategy="head_tail")
    return [now == before for now, before in zip(shown, results, strict=True)]


def test_of_several_copies_the_newest_stays():
    first, second = (*read("AGENTS.md"), TEXT), (*bash("cat ./AGENTS.md"), f"{TEXT}Or at dawn.")
    assert whole(ANY, first, second) == [False, True]
    assert whole(ANY, ("todo_read", {}, TEXT), ("todo_read", {}, f"{TEXT}More.")) == [False, True]


@pytest.mark.parametrize(
    "later",
    [
        (*read("web/AGENTS.md"), TEXT[1:]),
        ("read_file", {"path": "AGENTS.md", "offset": 90}, TEXT[1:]),
        (*read("AGENTS.md"), "Error: the disk is gone"),
        (*read("AGENTS.md"), TEXT[:2000]),
    ],
    ids=["another folder", "another page", "a failed read", "a read that broke off"],
)
def test_what_is_no_copy_replaces_nothing(later):
    assert whole(ANY, (*read("AGENTS.md"), TEXT), later) == [True, True]


def test_a_list_that_shrinks_does_not_pile_up():
    lists = [("todo_read", {}, text) for text in (3 * TEXT, f"1 {TEXT}", f"2 {TEXT}", f"3 {TEXT}")]
    assert whole(ANY, *lists) == [True, False, False, True]


def test_each_answer_to_the_same_question_stays():
    answers = [("ask_user", {"question": "And now?"}, f"{n} {TEXT}") for n in range(2)]
    assert whole(ANY, *answers) == [True, True]


def test_a_later_message_brings_back_the_document_that_it_names():
    steps = [(*read("ops/crane.md"), TEXT), *[(*bash("true"), "done")] * 4]
    assert not whole(ANY, *steps, "Thanks.")[0]
    assert whole(ANY, *steps, "Now do as crane.md says.")[0]


def test_a_file_beyond_the_size_limit_is_data():
    def is_whole(chars):
        text = (TEXT * 20)[:chars]
        options = {"strategy": "head_tail", "max_tool_result_chars": 200_000}
        return view(ANY, read("AGENTS.md"), text, **options) == text

    assert is_whole(100_000)
    assert not is_whole(100_001)
