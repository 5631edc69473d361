"""How often the monitor speaks in recorded runs, and whether it tells loops from look-alikes.

    python benches/monitor_rates.py runs/*.jsonl.gz

Each line of a file is a run: `messages` in OpenAI's chat format, and `resolved`. Loops and healthy
look-alikes are planted at random places in the runs that have a shell tool.
"""

import argparse
import gzip
import json
import random
from collections import Counter, defaultdict

from tokenthrift.core.prompt import REPLY, RESULT
from tokenthrift.formats import read_entries
from tokenthrift.monitors import build_steps_from_messages, replay_hints

MAX_TOOL_CALLS = 250
LOOP_STEPS = 6
HEALTHY_STEPS = 15
ERRORS = [
    "ModuleNotFoundError: No module named 'yaml'",
    "src/io.c:41:9: error: 'fd' undeclared\nmake: *** [io.o] Error 1",
    "FAILED tests/test_io.py::test_read - assert 3 == 4\n1 failed, 12 passed in {seconds}s",
    "{clock} ERROR could not open <Pool at {address}>",
    "npm ERR! missing script: build",
]
REWORDINGS = [
    "{0}",
    "{0} 2>&1",
    "cd . && {0}",
    "timeout 120 {0}",
    "env LC_ALL=C {0}",
    "{0} 2>&1 | cat",
    "time {0}",
]
WRAPPERS = [
    "<returncode>{code}</returncode>\n<output>\n{text}\n</output>",
    "Chunk ID: {chunk}\nWall time: {seconds} seconds\nProcess exited with code {code}\n{text}",
    "{text}\n[Command finished with exit code {code}]",
    "{text}",
]


class Planter:
    """Makes (tool, arguments, result) steps, from a run's own steps where it can."""

    def __init__(self, rng, steps):
        self.rng, self.steps = rng, [step for step in steps if not is_wait(step)]
        self.shell_steps = [step for step in self.steps if command_of(step)]
        self.wrapper = rng.choice(WRAPPERS)

    def shell(self, command, text, code=0):
        rng = self.rng
        result = self.wrapper.replace("{text}", text).replace("{code}", str(code))
        for name, value in {
            "{seconds}": f"{rng.uniform(0, 30):.2f}",
            "{clock}": f"2026-05-01 10:{rng.randrange(60):02}:{rng.randrange(60):02}",
            "{address}": hex(rng.getrandbits(47)),
            "{chunk}": rng.randbytes(3).hex(),
        }.items():
            result = result.replace(name, value)
        return self.shell_steps[0]["action"], {"command": command}, result

    def identical(self):
        return [replayed(self.rng.choice(self.steps))] * LOOP_STEPS

    def failing(self):
        command, error = command_of(self.rng.choice(self.shell_steps)), self.rng.choice(ERRORS)
        return [self.shell(command, error, 2) for _ in range(LOOP_STEPS)]

    def alternating(self):
        return [replayed(step) for step in self.rng.sample(self.steps, 2)] * (LOOP_STEPS // 2)

    def reworded(self):
        """A real command that gives its real result, or an error, however it is put."""
        step, error = self.rng.choice(self.shell_steps), self.rng.choice(ERRORS)
        commands = [
            form.format(command_of(step)) for form in self.rng.sample(REWORDINGS, LOOP_STEPS)
        ]
        if self.rng.random() < 0.5:
            return [self.shell(command, error, 2) for command in commands]
        # A terminal echoes the command as it was typed.
        typed, result = command_of(step).split("\n")[0], step["observation"]
        echoed = [result.replace(typed, command.split("\n")[0], 1) for command in commands]
        return [(step["action"], {"command": c}, e) for c, e in zip(commands, echoed, strict=True)]

    def polling(self):
        forms = [
            lambda i: self.shell("sleep 30; tail -n 1 train.log", f"epoch {i // 5}"),
            lambda i: self.shell("cat progress.txt", f"{i * 6}% done"),
            lambda i: ("job_status", {"id": "j-7"}, '{"state": "RUNNING"}'),
            lambda i: self.shell("kubectl get pod web", f"web 0/1 ContainerCreating 0 {i + 2}s"),
            lambda i: (
                self.shell("curl localhost:8000", "curl: (7) Connection refused", 7)
                if i % 2
                else self.shell("sleep 10", "")
            ),
            lambda i: self.shell("gh run view 81", "{clock} build in progress"),
        ]
        return list(map(self.rng.choice(forms), range(HEALTHY_STEPS)))

    def paging(self):
        lines = list(
            dict.fromkeys(line for s in self.steps for line in s["observation"].split("\n"))
        )
        size = max(1, min(40, len(lines) // HEALTHY_STEPS))

        def page(i):
            return "\n".join(lines[i * size : (i + 1) * size])

        forms = [
            lambda i: self.shell(f"sed -n '{i * size + 1},{(i + 1) * size}p' a.txt", page(i)),
            lambda i: ("read_file", {"path": "a.txt", "offset": i * size}, page(i)),
            lambda i: ("next_page", {}, page(i)),
        ]
        return list(map(self.rng.choice(forms), range(HEALTHY_STEPS)))

    def batch_edits(self):
        forms = [
            lambda name: self.shell(f"sed -i 's/old_api/new_api/g' src/{name}.py", ""),
            lambda name: ("edit_file", {"path": f"{name}.py", "old": "a", "new": "b"}, "Edited."),
            lambda name: self.shell(f"python codemod.py src/{name}.py", "1 file changed"),
            lambda name: ("close_ticket", {"ticket": name}, '{"ok": true}'),
            lambda name: self.shell(f"black -q {name}", ""),
        ]
        names = ["".join(self.rng.choices("aeioulmnrst", k=7)) for _ in range(HEALTHY_STEPS)]
        return list(map(self.rng.choice(forms), names))


def command_of(step):
    arguments = step["action_input"]
    is_shell = isinstance(arguments, dict) and "path" not in arguments
    return is_shell and (arguments.get("command") or arguments.get("cmd"))


def is_wait(step):
    """A recorded step that sleeps or waits for a job: repeating it is polling, not a loop."""
    command = command_of(step)
    return (
        step["action"] in ("write_stdin", "TaskOutput")
        or "sleep " in (command or "")
        or (step["action_input"] == {"command": ""})
    )


def replayed(step):
    return step["action"], step["action_input"], step["observation"]


def as_messages(steps):
    for index, (name, arguments, result) in enumerate(steps):
        function = {"name": name, "arguments": json.dumps(arguments)}
        yield {"role": "assistant", "tool_calls": [{"id": f"p{index}", "function": function}]}
        yield {"role": "tool", "tool_call_id": f"p{index}", "content": result}
    yield {"role": "assistant", "content": "Done."}


def is_flagged(entries, cut, steps):
    before = sum(entry.role == REPLY for entry in entries[:cut])
    planted = entries[:cut] + read_entries(list(as_messages(steps)))
    return any(call > before for call, _ in replay_hints(planted, max_tool_calls=MAX_TOOL_CALLS))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+")
    parser.add_argument("--plants", type=int, default=3, help="of each kind, in each run")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = random.Random(options.seed)
    recorded, planted = defaultdict(Counter), defaultdict(list)
    kinds = ["identical", "failing", "alternating", "reworded", "polling", "paging", "batch_edits"]
    for path in options.files:
        with (gzip.open if path.endswith(".gz") else open)(path, "rb") as lines:
            runs = [json.loads(line) for line in lines]
        for run in runs:
            entries, steps = (
                read_entries(run["messages"]),
                build_steps_from_messages(run["messages"]),
            )
            rules = [hint.rule for _, hint in replay_hints(entries, max_tool_calls=MAX_TOOL_CALLS)]
            counts = recorded[run.get("resolved")]
            counts.update(rules, runs=1, hints=len(rules), runs_with_a_hint=bool(rules))
            counts["calls"] += sum(entry.role == REPLY for entry in entries)
            cuts = [
                at
                for at in range(1, len(entries))
                if entries[at].role == REPLY and entries[at - 1].role == RESULT
            ]
            for kind in kinds * options.plants * bool(Planter(rng, steps).shell_steps):
                plant = getattr(Planter(rng, steps), kind)()
                planted[kind].append(is_flagged(entries, rng.choice(cuts), plant))
    for resolved, counts in recorded.items():
        print(f"resolved={resolved}: {dict(counts)}")
    for kind, flags in planted.items():
        print(f"{kind}: {sum(flags)} of {len(flags)} flagged ({sum(flags) / len(flags):.1%})")


if __name__ == "__main__":
    main()
