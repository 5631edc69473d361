use super::Act::*;
use super::*;

fn shell(script: &str) -> Action {
    Action::of("bash", &[("command", script)])
}

#[test]
fn tells_what_a_command_does() {
    let cases: [(&str, &[Act]); 11] = [
        ("cd /app && A=1 timeout 60 python3.11 -m pytest -q 2>&1 | tail -5", &[Read, Check]),
        ("uv run pytest", &[Check]),
        ("bash -lc 'cargo test'", &[Check]),
        ("echo 'pytest; rm x' # make", &[]),
        ("grep -rn pytest . 2>/dev/null", &[Read]),
        ("cat > a.py <<'EOF'\npytest\nEOF\nls", &[Read, Edit]),
        ("cat a.py 2> errors", &[Read]),
        ("pytest; sed -i 's/a/b/' a.py", &[Edit, Check]),
        ("pip install pytest", &[Change]),
        ("sleep 5; curl localhost", &[Wait, Other]),
        ("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT", &[Submit]),
    ];
    for (script, acts) in cases {
        let all = [Read, Wait, Change, Edit, Check, Submit, Other];
        let found = Vec::from_iter(all.into_iter().filter(|&act| shell(script).does(act)));
        assert_eq!(found, acts, "{script}");
    }
}

#[test]
fn finds_the_file_that_is_printed() {
    for script in [
        "sed -n '1,80p' a.md",
        "docker exec web cat a.md",
        "ssh db 'head a.md'",
        "find . -name a.md | xargs cat",
        "find . -name a.md -exec cat {} +",
        "for f in a.md b.md; do cat $f; done",
        "echo $(< a.md)",
    ] {
        let action = shell(script);
        assert!(action.reads && action.sources.contains(&"a.md".into()), "{script}");
    }
    assert!(!shell("pytest -k 'not view' | head").reads);
    let program = r#"text(await tools.exec_command({cmd: "cat \"a.md\""}))"#;
    assert_eq!(Action::of("exec", &[("input", program)]).sources, ["a.md"]);
}

#[test]
fn a_key_tells_pages_apart_and_tools_not() {
    let whole = Action::of("Read", &[("file_path", "./a.md")]).key;
    assert_eq!(whole, shell("cat a.md").key);
    assert_ne!(whole, shell("head a.md").key);
    assert_ne!(whole, Action::of("Read", &[("file_path", "a.md"), ("offset", "9")]).key);
}

#[test]
fn any_text_is_read_to_its_end() {
    let pieces = "<<,>,',\",\\,\n, ,é,E,#,sh -c ,tee,&,-,|,`,ssh ,cat ,tools.,cmd:";
    let pieces = Vec::from_iter(pieces.split(','));
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..20_000 {
        let script: String =
            (0..random.usize(0..14)).map(|_| *random.choice(&pieces).unwrap()).collect();
        assert!(shell(&script).is_shell, "{script:?}");
        assert!(Action::of("exec", &[("input", &script)]).files.len() <= MOST_NAMES);
    }
}
