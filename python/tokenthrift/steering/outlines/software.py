"""The names of software that an outline may keep."""

from tokenthrift.steering.outlines.english import words

# fmt: off

# A program follows.
WRAPPERS = words("""
    command do else env exec nice nohup npx sudo then time uvx xargs xvfb-run
""")

# All that follows is a value.
PRINTERS = words("""
    echo printf yes
""")

# A subcommand or a build target follows.
VERB_PROGRAMS = words("""
    alembic apk apt apt-get aws az bazel brew bun bundle cargo cmake composer conda deno
    django-admin dnf docker docker-compose dotnet flask flutter gcloud gem gh git go gradle
    gradlew hatch helm just kubectl make mamba manage.py meson micromamba mix mvn ninja npm nvm
    pdm pip pipenv pipx playwright pnpm podman poetry pre-commit prisma pyenv rails rake ruff
    rustup service swift systemctl terraform tox uv vault yarn yum
""")

PROGRAMS = WRAPPERS | PRINTERS | VERB_PROGRAMS | words("""
    awk bash black cat cc cd chmod chown clang cp createdb ctest curl cut date df diff dpkg du
    ensurepip eslint export ffmpeg find flake8 g++ gcc grep gunzip gzip head isort java javac
    jest jq kill ld ldconfig ln ls lsof maturin mkdir mocha mongosh mv mypy mysql nginx node
    openssl patch perl pg_ctl pg_isready php ping pkill prettier protoc ps psql pylint pytest
    python redis-cli redis-server rg rm rmdir rsync ruby rustc scp sed set sh sleep sort source
    sqlite3 ssh ssh-add ssh-keygen ssh-keyscan tail tar tee timeout touch tr tsc ulimit umask
    unittest unset unzip venv virtualenv vite vitest wc webpack wget which zip zsh
""")

# Subcommands that a program may follow.
RUNNERS = words("""
    exec run
""")

# Subcommands that another may follow.
VERB_GROUPS = RUNNERS | words("""
    auth cache clean compose config db image lfs mod network pip remote rollout run-script stash
    submodule system volume
""")

SUBCOMMANDS = VERB_GROUPS | words("""
    activate add all apply assets audit bootstrap branch build check checkout cherry-pick ci
    clear clone codegen collectstatic commit compile configure create delete deploy deps
    describe dev diff dist docs down download enable env fetch fix fixtures fmt format generate
    get init install link lint list lock log login logs makemigrations merge migrate package
    plan pop prepare proto prune publish pull purge push rebase rebuild refresh reinstall reload
    remove reset restart restore revert rm schema seed serve set setup show start status stop
    switch sync test tidy typecheck uninstall unlock up update upgrade use validate vendor venv
    verify
""")

# What follows one of these is not its value.
PLAIN_FLAGS = words("""
    --dev --force --no-cache-dir --quiet --upgrade --yes -al -am -czf -D -E -fd -fdx -fr -fsSL
    -it -la -lc -name -q -qq -rf -rn -sf -sS -type -U -vv -xf -xvf -xvs -xzf -y
""")

# Their value may be a file.
FILE_FLAGS = words("""
    --config --file --output --requirement -c -e -f -o -r
""")

# Many projects have these, so their names say nothing of one.
STOCK_FILES = words("""
    .env .env.example .gitignore .npmrc .venv __init__.py __pycache__ activate build.gradle
    Cargo.lock Cargo.toml CMakeLists.txt compose.yaml configure conftest.py docker-compose.yml
    Dockerfile Gemfile Gemfile.lock go.mod go.sum index.lock install.sh Makefile manage.py
    node_modules package-lock.json package.json poetry.lock pom.xml pyproject.toml pytest.ini
    requirements-dev.txt requirements.txt settings.py setup.cfg setup.py setup.sh tox.ini
    tsconfig.json uv.lock yarn.lock
""")

EXTENSIONS = words("""
    c cc cfg conf cpp cs css csv db go gz h html ini java js json jsx kt lock log md pdf pem php
    py rb rs sh sql tar toml ts tsx txt whl xml yaml yml zip
""")

ACRONYMS = words("""
    API CPU CSV CUDA DNS DSN EOF ERR GPU HTTP HTTPS ID JSON SQL SSH SSL TCP TLS URL UTF-8 XML
    YAML
""")

# Besides those of the operating system.
ERROR_CODES = words("""
    EAI_AGAIN ELIFECYCLE ENOTFOUND ERESOLVE MODULE_NOT_FOUND SIGABRT SIGKILL SIGSEGV SIGTERM
""")

# They are known only as parts of a name.
NAME_PARTS = words("""
    api args async break codebase color count cpu csv cwd depth dir dns dry edit editable editor
    email eof force frozen help home http https id ignore improperly include io isolation json
    legacy lockfile max min no offline old operational os pointer prefix production programming
    pythonpath quiet recursive replace save search shell silent skip sql ssl str submit tb tls
    unicode url verbose view web xml yaml
""")
