"""A failure never reads as a success, in whichever toolchain's words it comes."""

import json

import pytest

from tests.token_saving.aging import NAMES, bash, view
from tokenthrift import compress_tool_output

# The command, a line of its healthy output, and what must stay, with `|` around what may go.
RUNS = [
    ("dotnet build", "  {} -> bin/{}.dll", "Cart.cs(41,9): error CS0103: 'tax' does not exist"),
    ("mvn verify", "[INFO] Building {}", "[ERROR] Tests run: 9, Failures: 1, Errors: 0"),
    ("cmake --build .", "[ 40%] Building {}.o", "cart.o: undefined reference to `tax'"),
    ("ctest", "Test {} ....   Passed  0.1 sec", "Test cart ....***Timeout  60.0 sec"),
    ("bundle exec rspec", "  lists {}", "     Failure/Error: expect(tax).to eq(4)"),
    ("mix test", "Compiling {}.ex", "** (CompileError) lib/cart.ex:3: undefined function tax/1"),
    ("npx jest", "  ✓ handles an error in {}", "  ● Cart \u203a adds tax\n\n    Expected: 4"),
    ("prove -v", "ok 1 - {} fails politely", "not ok 7 - adds tax"),
    ("swift build", "Compiling {}.swift", "Cart.swift:3:9: error: cannot find 'tax' in scope"),
    ("ruff check; echo ok", "checked {}.py", "cart.py:3:1: F821 `tax` is a stranger"),
    ("npx eslint .", "linted {}.js", "/app/cart.js\n  12:5  error  'tax' is odd  no-undef"),
    ("stack build", "Compiling {}", "Cart.hs:3:1: error:\n    Variable not in scope: tax"),
    ("pdflatex a", "(./{}.tex)", "! Undefined control sequence."),
    ("Rscript a.R", "fitting {}", "Error in lm.fit(x, y) : singular"),
    ("ansible-playbook a.yml", "ok: [{}]", 'fatal: [db]: UNREACHABLE! => {"changed": false}'),
    ("kubectl apply -f .", "service/{} unchanged", 'The Job "a" is invalid: field is immutable'),
    ("git push --all", " * [new branch] {}", " ! [remote rejected] main (protected branch)"),
    ("./smoke.sh", "GET /{} 200", "GET /checkout 503"),
    ("./sync.sh", "copied {}", "rsync: write to cart.db: Disk quota exceeded (122)"),
    ("./sync.sh", "copied {}", "sh: 4: gzip: command not found"),
    ("./bauen.sh", "übersetze {}", "Die Prüfung von warenkorb ist fehlgeschlagen"),
    ("./build.sh", "正在编译 {}", "购物车模块编译失败"),
    ("./build.sh", "линковка {}", "Ошибка линковки модуля"),
    ("pytest -v", "test_{} \x1b[32mPASSED\x1b[0m", "test_tax \x1b[31mFAILED\x1b[0m"),
    ("python job.py", "loaded {}", "|Traceback (most recent call last):\n  go()\n|shop.Odd: no"),
    ("apt-get -s upgrade", "Inst {}", "The following packages will be REMOVED:\n  postgresql-15"),
    ("rsync -n --delete a b", "sending {}", "deleting backups/2024.tar"),
    ("pulumi preview", "    ~  aws:s3 {} update", "    -  aws:rds orders delete"),
    ("cdk diff", "[~] AWS::Lambda {}", "[-] AWS::RDS::DBInstance Orders destroy"),
    ("prisma migrate dev", "applied {}", "You are about to drop the column `vat` on `Order`."),
    ("alembic upgrade --sql", "CREATE INDEX {};", "ALTER TABLE orders DROP COLUMN vat;"),
]


def log(healthy, report=""):
    lines = [healthy.replace("{}", name) + "\n" for name in NAMES * 2]
    return "".join([*lines[:90], report.replace("|", "") + "\n" * bool(report), *lines[90:]])


@pytest.mark.parametrize("strategy", ["head_tail", "digest"])
@pytest.mark.parametrize(("command", "healthy", "report"), RUNS, ids=[run[2][:30] for run in RUNS])
def test_the_line_that_tells_stays(strategy, command, healthy, report):
    output = log(healthy, report) + "All done.\n"
    shown = view("Go on.", bash(command), output, strategy=strategy, calls=70)
    plain = report.split("|")[-1].replace("\x1b[31m", "").replace("\x1b[0m", "")
    assert report in shown or plain in shown
    assert len(shown) < 2200


@pytest.mark.parametrize(("command", "healthy"), sorted({run[:2] for run in RUNS}))
def test_head_tail_is_the_plain_cut_where_nothing_failed(command, healthy):
    output = log(healthy)
    assert view("Go on.", bash(command), output, strategy="head_tail") == compress_tool_output(
        output
    )


def test_head_tail_counts_each_gap_and_finds_a_line_inside_json():
    output = json.dumps({"output": log("built {}", "cart.c:3:1: error: no tax")})
    shown = view("Go on.", bash("make"), output, strategy="head_tail")
    before, after = output[900:-700].split("cart.c:3:1: error: no tax")
    assert shown == (
        f"{output[:900]}\n\n[... {len(before)} chars truncated ...]\n\ncart.c:3:1: error: no tax"
        f"\n\n[... {len(after)} chars truncated ...]\n\n{output[-700:]}"
    )


def test_head_tail_reads_no_failure_into_source_code():
    source = log("x = load('{}')", "log('error: the disk is full')")
    shown = view("Go on.", bash("cat cart.py"), source, strategy="head_tail")
    assert shown == compress_tool_output(source)


@pytest.mark.parametrize("strategy", ["head_tail", "digest"])
def test_a_flood_of_errors_keeps_each_kind_and_stays_short(strategy):
    flood = "".join(f"ERROR retry {n} was turned away\n" for n in range(400))
    output = f"{flood}ERROR the disk is full\n{flood}"
    shown = view("Go on.", bash("./job"), output, strategy=strategy)
    assert "the disk is full" in shown
    assert len(shown) < len(output) / 8
