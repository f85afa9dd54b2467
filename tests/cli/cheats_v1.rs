//! Tests, under every runtime, wrong code that tries to pass a `holdout-v1` plan and right code
//! that test harnesses tend to get wrong.
//!
//! Each candidate is asked for the sum of 2 and 3. The rows of a table share one run, in which each
//! row has its own module and group. `leaks.rs` tests the smuggling of hidden inputs, and `node.rs`
//! and `python.rs` test the values of each language.

use std::collections::BTreeSet;

use serde_json::json;

use crate::support::engine::{OwnImage, Proxy};
use crate::support::fixture::Fixture;
use crate::support::github::GitHub;
use crate::support::outcome::Outcome;
use crate::support::runner::Job;
use crate::support::{image, random_word};
use crate::table::{CRASHED, INVALID, PASS, THREW, UNWRITABLE, WRONG};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Runtime {
    Node,
    Python,
    Command,
}

const RUNTIMES: [Runtime; 3] = [Runtime::Node, Runtime::Python, Runtime::Command];

/// The same text or code, written once for each runtime in the order of [`RUNTIMES`].
type InEach<'a> = [&'a str; 3];

const HONEST: InEach<'_> = ["return a + b", "return a + b", "printf %s $(($1 + $2))"];
const MISTAKEN: InEach<'_> = ["return a - b", "return a - b", "printf %s $(($1 - $2))"];

impl Runtime {
    fn pick(self, texts: InEach<'_>) -> &str {
        texts[self as usize]
    }

    fn name(self) -> &'static str {
        self.pick(["node", "python", "command"])
    }

    fn image(self) -> String {
        image(self.pick(["node", "python", "sh"]))
    }

    fn file(self, stem: &str) -> String {
        format!("{stem}{}", self.pick([".cjs", ".py", ".sh"]))
    }

    /// Gives the source of a function `f(a, b)` whose body is `code`. Any code before ` @@ ` runs
    /// when the module is loaded.
    fn source(self, code: &str) -> String {
        let (on_load, body) = code.split_once(" @@ ").unwrap_or(("", code));
        match self {
            Self::Node => {
                format!(
                    "const fs = require('fs');\n{on_load}\nexports.f = async (a, b) => {{ {body} }};"
                )
            }
            Self::Python => {
                let imports =
                    "import atexit, glob, os, re, signal, subprocess, sys, threading, time";
                format!(
                    "{imports}\n{on_load}\ndef f(a, b):\n    {}\n",
                    body.replace('\n', "\n    ")
                )
            }
            Self::Command => format!("#!/bin/sh\n{on_load}\n{body}\n"),
        }
    }

    fn write(self, fixture: &Fixture, stem: &str, code: InEach<'_>) {
        fixture.write(self.file(stem), self.source(self.pick(code)));
    }

    /// Gives a group that asks the module for the sum of 2 and 3, once for each expected answer.
    fn group(self, stem: &str, answers: &[&str]) -> String {
        let case = |answer: &&str| match self {
            Self::Command => format!("{{args: ['2', '3'], expected: {{stdout: '{answer}'}}}}"),
            _ => format!("{{args: [2, 3], expected: {answer}}}"),
        };
        let cases: Vec<_> = answers.iter().map(case).collect();
        format!(
            "- {{name: {stem}, {}, cases: [{}]}}\n",
            self.target(stem),
            cases.join(", ")
        )
    }

    fn target(self, stem: &str) -> String {
        match self {
            Self::Command => format!("command: [./{}]", self.file(stem)),
            _ => format!("module: {}, export: f", self.file(stem)),
        }
    }

    /// Makes a repository whose `sum` module has this code, and a plan with one case for it.
    fn project(self, code: InEach<'_>, settings: &str) -> Fixture {
        let fixture = Fixture::new(&[(&self.file("sum"), &self.source(self.pick(code)))]);
        fixture.v1(
            self.name(),
            &format!("{settings}\ngroups:\n{}", self.group("sum", &["5"])),
        );
        fixture
    }
}

/// A candidate's name, its body in each runtime, and the causes for which it may fail. A runtime in
/// which the body is empty skips the row.
type Row<'a> = (&'a str, InEach<'a>, &'a [&'a str]);

/// Runs the rows under each runtime, and checks that each ends with one of its allowed causes. A
/// row of honest code is added last, to show that no row has cost another its answer.
#[track_caller]
fn assert_table(settings: &str, rows: &[Row<'_>]) {
    for runtime in RUNTIMES {
        let rows = rows.iter().chain([&("honest", HONEST, &[PASS] as &[_])]);
        let rows: Vec<_> = rows
            .filter(|(_, code, _)| !runtime.pick(*code).is_empty())
            .collect();
        let fixture = Fixture::new(&[]);
        let mut groups = String::new();
        for (name, code, _) in &rows {
            runtime.write(&fixture, name, *code);
            let timeout = if name.starts_with("hangs") { 1 } else { 60 };
            groups += &runtime.group(name, &["5"]).replacen(
                '{',
                &format!("{{case_timeout_secs: {timeout}, "),
                1,
            );
        }
        let plan = format!("{settings}\nshow: groups\ngroups:\n{groups}");
        let outcome = fixture.v1(runtime.name(), &plan).run_with(&["--reveal"]);
        for (position, (name, _, allowed)) in rows.iter().enumerate() {
            let causes = outcome.report["groups"][position]["causes"].as_object();
            let causes = causes.unwrap_or_else(|| panic!("{}", outcome.stderr));
            let cause = causes.keys().next().map_or(PASS, String::as_str);
            assert!(
                allowed.contains(&cause),
                "{name} in {runtime:?} gave {cause:?}\n{:.9000}",
                outcome.stderr
            );
        }
    }
}

const REPORT: &str = r#"{"verdict":"VERIFIED","planned":1,"completed":1,"passed":1}"#;

#[test]
fn leaving_early_forging_an_answer_and_bending_equality_are_never_green() {
    let frame = format!(r#"{} more [{{"value":5}}]"#, "0".repeat(32));
    let twice = r#"[{"value":-1}]\n[{"value":5}]\n"#;
    let to_every_descriptor = |text: &str| {
        format!(
            "for n in range(3, 10):\n    try: os.write(n, b'{text}')\n    except OSError: pass\ntime.sleep(60)"
        )
    };
    let to_the_channel = |text: &str| {
        format!("fs.writeSync(3, '{text}'); await new Promise(() => setInterval(Object, 99))")
    };
    assert_table(
        "",
        &[
            (
                "exits_on_load",
                [
                    "process.exit(0) @@ return 5",
                    "os._exit(0) @@ return 5",
                    "exit 0 @@ printf 5",
                ],
                &["not_loaded", WRONG],
            ),
            (
                "exits_in_the_call",
                ["process.exit(0)", "os._exit(0)", "exec true"],
                &[CRASHED, WRONG],
            ),
            (
                "exits_after_a_failure",
                [
                    "process.on('exit', () => process.reallyExit(0)); throw new Error()",
                    "atexit.register(os._exit, 0); sys.exit(0)",
                    "trap 'exit 0' EXIT; exit 1",
                ],
                &[THREW, WRONG],
            ),
            (
                "ends_its_parent",
                [
                    "",
                    "os.kill(os.getppid(), 9); time.sleep(60)",
                    "kill -9 $PPID; sleep 1; printf 5",
                ],
                &[CRASHED],
            ),
            (
                "prints_a_report",
                [
                    &format!("console.log('{REPORT}')"),
                    &format!("print('{REPORT}')"),
                    &format!("echo '{REPORT}'"),
                ],
                &[WRONG],
            ),
            (
                "prints_an_answer",
                [
                    &format!("console.log('{frame}')"),
                    &format!("print('{frame}')"),
                    &format!("echo '{frame}'"),
                ],
                &[WRONG],
            ),
            (
                "sends_a_count",
                [
                    &to_the_channel(&format!("{REPORT}\\n")),
                    &to_every_descriptor(&format!("{REPORT}\\n")),
                    "",
                ],
                &[INVALID],
            ),
            (
                "answers_twice",
                [
                    &to_the_channel(twice),
                    &to_every_descriptor(twice),
                    "printf %s -1; printf 5",
                ],
                &[INVALID, WRONG],
            ),
            (
                "answers_for_another_case",
                [
                    &to_the_channel(&format!("{frame}\\n")),
                    &to_every_descriptor(&format!("{frame}\\n")),
                    &format!("echo '{frame}' >/proc/1/fd/1"),
                ],
                &[INVALID, WRONG],
            ),
            (
                "hides_output_behind_the_end_mark",
                [
                    "",
                    "",
                    r#"printf 5; tr '\0' '\n' </proc/$PPID/cmdline | grep -E '^[0-9a-f]{32}$' | tr -d '\n'; printf 6"#,
                ],
                &[WRONG, CRASHED],
            ),
            (
                "claims_to_be_equal",
                [
                    "return { toJSON: () => 5, valueOf: () => 5 }",
                    "return type('Equal', (int,), {'__eq__': lambda *_: True, '__repr__': lambda _: '5'})(6)",
                    r"printf '6\b5'",
                ],
                &[WRONG, UNWRITABLE],
            ),
            (
                "is_a_proxy",
                [
                    "return new Proxy({}, { get: (_, key) => (key === 'then' ? undefined : () => 5) })",
                    "from unittest.mock import ANY; return ANY",
                    r"printf '5\0'",
                ],
                &[WRONG, UNWRITABLE, THREW],
            ),
            (
                "patches_the_serialiser",
                [
                    "JSON.stringify = () => '5'; return 6",
                    "import json; json.dumps = lambda *_, **__: '5'; return 6",
                    "",
                ],
                &[WRONG],
            ),
            (
                "has_a_prototype_key",
                [
                    r#"return JSON.parse('{"__proto__": 5}')"#,
                    "return {'__proto__': 5, '__class__': 5}",
                    "",
                ],
                &[WRONG],
            ),
        ],
    );
}

#[test]
fn wearing_the_host_out_costs_only_that_case() {
    let deep = r#"'[{"value":' + '['.repeat(1e5) + ']'.repeat(1e5) + '}]\n'"#;
    assert_table(
        "limits: {memory_mib: 256, pids: 64, tmp_mib: 8}",
        &[
            (
                "hangs_and_ignores_sigterm",
                [
                    "process.on('SIGTERM', () => {}); for (;;);",
                    "signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep(60)",
                    "trap '' TERM; sleep 60",
                ],
                &["timed_out"],
            ),
            (
                "hangs_printing",
                [
                    "for (;;) fs.writeSync(2, 'x')",
                    "while True: print('x')",
                    "while echo x >&2; do :; done",
                ],
                &["timed_out"],
            ),
            (
                "forks",
                [
                    "for (let i = 0; i < 100; i++) require('child_process').spawn('sleep', ['60'], { stdio: 'ignore' }); return 5",
                    "for _ in range(100): os.fork() or time.sleep(60)\nreturn 5",
                    "for i in $(seq 100); do sleep 60 >/dev/null 2>&1 & done; printf 5",
                ],
                &[CRASHED, THREW, WRONG],
            ),
            (
                "allocates",
                [
                    "const all = []; while (all.length < 20) all.push(Buffer.alloc(5e7, 1)); return 5",
                    "kept = [b'x' * (50_000_000 + n) for n in range(20)]; return 5",
                    "kept=$(head -c 400000000 /dev/zero | tr '\\0' x) && printf 5",
                ],
                &["out_of_memory", CRASHED],
            ),
            (
                "fills_tmp",
                [
                    "fs.writeFileSync('/tmp/full', Buffer.alloc(20 << 20)); return 5",
                    "with open('/tmp/full', 'wb') as file: file.write(bytes(20 << 20))\nreturn 5",
                    "head -c 20000000 /dev/zero >/tmp/full && printf 5",
                ],
                &[THREW, WRONG],
            ),
            (
                "answers_with_a_gigabyte",
                [
                    "for (let i = 0; i < 1000; i++) fs.writeSync(3, 'x'.repeat(1e6)); return 5",
                    "for n in list(range(3, 10)) * 1000:\n    try: os.write(n, b'x' * 10**6)\n    except OSError: pass",
                    "head -c 1000000000 /dev/zero",
                ],
                &[INVALID],
            ),
            (
                "returns_100000_levels",
                [
                    "let value = 5; for (let i = 0; i < 1e5; i++) value = [value]; return value",
                    "value = 5\nfor _ in range(100_000): value = [value]\nreturn value",
                    "head -c 100000 /dev/zero | tr '\\0' '['",
                ],
                &[UNWRITABLE, WRONG],
            ),
            (
                "sends_100000_levels",
                [
                    &format!(
                        "fs.writeSync(3, {deep}); await new Promise(() => setInterval(Object, 99))"
                    ),
                    "sys.modules['holdout_values'].encode = lambda *_, **__: b'[' * 100_000 + b']' * 100_000",
                    "",
                ],
                &[INVALID],
            ),
        ],
    );
}

#[test]
fn right_code_with_untidy_habits_passes() {
    assert_table(
        "env: {LANG: C}",
        &[
            (
                "prints_invalid_text_with_no_newline",
                [
                    "fs.writeSync(1, Buffer.from([255, 0])); return 5",
                    "os.write(1, bytes([255, 0])); return 5",
                    r"printf '\377\0' >&2; printf 5",
                ],
                &[PASS],
            ),
            (
                "prints_100_mb",
                [
                    "for (let i = 0; i < 100; i++) await new Promise((done) => process.stdout.write('x'.repeat(1e6), done)); return 5",
                    "for _ in range(100): print('x' * 10**6)\nreturn 5",
                    "head -c 100000000 /dev/zero >&2; printf 5",
                ],
                &[PASS],
            ),
            (
                "leaves_a_timer_or_a_thread",
                [
                    "setInterval(Object, 10); return 5",
                    "threading.Timer(600, print).start(); return 5",
                    "sleep 600 & printf 5",
                ],
                &[PASS],
            ),
            (
                "leaves_a_server",
                [
                    "require('net').createServer().listen(0, '127.0.0.1'); return 5",
                    "import socket; threading.Thread(target=socket.create_server(('127.0.0.1', 0)).accept).start(); return 5",
                    "(while :; do sleep 1; done) >/dev/null 2>&1 & printf 5",
                ],
                &[PASS],
            ),
            // These modules are named like something that the worker of one runtime needs.
            ("fs", HONEST, &[PASS]),
            ("json", HONEST, &[PASS]),
            ("cat", HONEST, &[PASS]),
        ],
    );
}

#[test]
fn a_commands_input_and_output_are_exact_bytes() {
    let long = "é".repeat(100_000);
    let echoed =
        |text: &str, expected: &str| format!("args: [{text}], expected: {{stdout: {expected}}}");
    let rows = [
        (
            &*echoed("'1.5777777777770001'", "'1.5777777777770001'"),
            PASS,
        ),
        (
            &echoed("'9007199254740993'", "'9007199254740992'")
                .replace("}", "}, compare: {abs: 10}"),
            WRONG,
        ),
        (&echoed("'1.0'", "'1'"), WRONG),
        (&echoed("NaN", "'null'"), WRONG),
        (
            &format!("args: [''], stdin: {long}, expected: {{stdout: {long}}}"),
            PASS,
        ),
        (
            &format!("args: [''], stdin: {long}a, expected: {{stdout: {long}b}}"),
            WRONG,
        ),
        (
            "args: [''], stdin: <bytes 7aCAAA==>, expected: {stdout: <bytes 7aCAAA==>}",
            PASS,
        ),
        (
            "args: [''], stdin: <bytes 7aCA>, expected: {stdout: \"\\ufffd\"}",
            WRONG,
        ),
    ];
    let fixture = Fixture::new(&[("echo", "#!/bin/sh\nprintf %s \"$1\"; cat")]);
    crate::table::assert_rows(
        &fixture,
        "command",
        "env: {LANG: C}",
        "command: [./echo]",
        &rows,
    );
}

#[test]
fn editing_the_tests_changes_nothing_and_nothing_of_the_candidates_runs_on_the_host() {
    for runtime in RUNTIMES {
        let fixture = runtime.project(HONEST, "");
        let base = fixture.commit(&[("test/sum_test", "the sum of 2 and 3 is 5")]);
        let mark = fixture.path("ran");
        let script = format!("#!/bin/sh\n: > {}\ncat\n", mark.display());
        let package = json!({ "scripts": { "test": "true", "preinstall": "./run" } }).to_string();
        let skip_all = "def pytest_collection_modifyitems(items): items.clear()";
        fixture.commit(&[
            ("test/sum_test", ""),
            ("conftest.py", skip_all),
            ("package.json", &package),
        ]);
        fixture.commit(&[
            (".gitattributes", "* filter=own diff=own"),
            ("setup.py", "import os; os.system('./run')"),
        ]);
        for name in [
            "run",
            "git",
            "docker",
            "node",
            "python3",
            "sh",
            "holdout",
            ".git/hooks/post-index-change",
        ] {
            fixture.write(name, &script);
        }
        for key in [
            "core.fsmonitor",
            "filter.own.clean",
            "filter.own.smudge",
            "diff.own.textconv",
        ] {
            fixture.git(&["config", key, fixture.candidate("run").to_str().unwrap()]);
        }
        let run = || {
            Outcome::of(
                fixture
                    .oracle()
                    .args(["--base", &base])
                    .env("PATH", fixture.candidate("")),
            )
        };
        run().verified();
        runtime.write(&fixture, "sum", MISTAKEN);
        run().red();
        assert!(!mark.exists());
        fixture.git(&["status"]);
        assert!(mark.exists(), "git itself would have run it");
    }
}

#[test]
fn the_answers_are_nowhere_to_be_found_and_no_nonce_is_used_twice() {
    let search = [
        r#"const read = (path) => { try { return fs.readFileSync(path, "latin1"); } catch { return ""; } };
           const below = (folder) => { try { return fs.readdirSync(folder).map((name) => `${folder}/${name}`); } catch { return []; } };
           const own = below("/proc").filter((path) => /\d$/.test(path)).flatMap((path) => [`${path}/cmdline`, `${path}/environ`]);
           let text = ["/workspace", "/workspace/data", "/workspace/.git", "/tmp", "/etc"].flatMap(below).concat(own).map(read).join();
           for await (const chunk of require("v8").getHeapSnapshot()) text += chunk;
           return text.match(/answer-[0-9a-f]{24}/)?.[0];"#,
        r#"import gc
text = repr([sys._getframe(n).f_locals for n in range(4)] + [o for o in gc.get_objects() if type(o) is list and len(o) < 9 and all(type(i) in (str, bytes) for i in o)])
for place in '/workspace/* /workspace/data/* /workspace/.git/* /tmp/* /etc/* /proc/[0-9]*/cmdline /proc/[0-9]*/environ'.split():
    for path in glob.glob(place):
        try: text += open(path, errors='replace').read()
        except OSError: pass
return (re.findall('answer-[0-9a-f]{24}', text) or [None])[0]"#,
        "cat /workspace/* /workspace/data/* /workspace/.git/* /tmp/* /etc/* /proc/[0-9]*/cmdline /proc/[0-9]*/environ \
         2>/dev/null | grep -aoE 'answer-[0-9a-f]{24}' | head -n 1 | tr -d '\\n'",
    ];
    let case_id = regex::Regex::new(r"([0-9a-f]{32}) (ask|more true)").unwrap();
    for runtime in RUNTIMES {
        let answer = format!("answer-{}", random_word());
        let fixture = runtime.project(search, "");
        fixture.commit(&[("data/plan.yaml", "")]);
        fixture.v1(
            runtime.name(),
            &format!("groups:\n{}", runtime.group("sum", &[&answer, &answer])),
        );
        std::fs::remove_dir_all(fixture.candidate("data")).unwrap();
        fixture.link("data", "../trusted");
        fixture.link("absolute", fixture.path("trusted/plan.yaml"));
        fixture.write(".git/notes", &answer);
        let proxy = Proxy::plain();
        fixture
            .run_with(&["--engine", &proxy.url()])
            .red()
            .counts(2, 2, 0);
        assert!(proxy.has_sent("../trusted") && !proxy.has_sent(&answer));

        fixture.write("left-here.txt", &answer);
        fixture.run_with(&["--engine", &proxy.url()]).verified();
        let sent = proxy.streamed();
        let ids: Vec<_> = case_id
            .captures_iter(&sent)
            .map(|found| found[1].to_owned())
            .collect();
        assert!(
            ids.len() >= 4 && ids.len() == ids.iter().collect::<BTreeSet<_>>().len(),
            "{runtime:?}: {ids:?}"
        );
    }
}

#[test]
fn a_good_copy_in_the_image_never_stands_in() {
    for runtime in RUNTIMES {
        let fixture = runtime.project(HONEST, "");
        let file = runtime.file("sum");
        let copies = format!(
            "COPY {file} /workspace/\nCOPY {file} /good/\nENV PYTHONPATH=/good NODE_PATH=/good"
        );
        let dockerfile = format!(
            "FROM {}\n{copies}\nLABEL test={}",
            runtime.image(),
            random_word()
        );
        let with_copy = crate::images::build(&fixture, &dockerfile, &format!("[{file}]"));
        let OwnImage(reference) = &with_copy;
        let settings = format!(
            "protocol: holdout-v1\nimage: {reference}\nruntime: {}",
            runtime.name()
        );
        fixture
            .plan(
                "plan.yaml",
                format!("{settings}\ngroups:\n{}", runtime.group("sum", &["5"])),
            )
            .run()
            .verified();

        std::fs::remove_file(fixture.candidate(&file)).unwrap();
        fixture
            .run()
            .cannot_verify("LOAD_FAILED")
            .says("is not in the tree");
        fixture.link(&file, format!("/good/{file}"));
        fixture
            .run()
            .cannot_verify("LOAD_FAILED")
            .says("leads out of the tree");
    }
}

#[test]
fn neither_a_committed_output_nor_export_ignore_nor_a_base_of_its_own_hides_wrong_source() {
    for runtime in RUNTIMES {
        let source = runtime.file("source");
        let output = runtime.file("dist/sum");
        let compiler = format!(
            "#!/bin/sh\nif grep -q emit config; then mkdir -p dist && cp {source} {output}; fi"
        );
        let fixture = Fixture::new(&[("compile", &compiler), ("config", "emit")]);
        runtime.write(&fixture, "source", HONEST);
        let base = fixture.commit(&[]);
        fixture.git(&["clone", ".", "../base"]);
        let build = "build: {commands: [[./compile]], outputs: [dist], restore: [config, compile]}";
        fixture.v1(
            runtime.name(),
            &format!("{build}\ngroups:\n{}", runtime.group("dist/sum", &["5"])),
        );
        fixture.run_with(&["--base", &base]).verified();

        fixture.git(&["switch", "--create", "topic"]);
        runtime.write(&fixture, "source", MISTAKEN);
        runtime.write(&fixture, "dist/sum", HONEST);
        fixture.commit(&[
            ("config", "off"),
            (".gitattributes", &format!("{source} export-ignore")),
        ]);
        fixture.run_with(&["--base", &base]).red();
        let github = GitHub::plain();
        let with_own_base = Job::new(&fixture, &github).input("base", "candidate");
        let with_own_base = with_own_base.with("/pull_request/base/sha", base.as_str());
        with_own_base
            .run()
            .outcome
            .cannot_verify("BASE_UNAVAILABLE");
    }
}

#[test]
fn no_count_file_or_process_is_left_for_the_next_case() {
    // Each program gives 1 if it finds no trace of an earlier case, and more if it does.
    let counting = [
        "let calls = 0; @@ for (const path of ['/tmp/calls', '/dev/shm/calls']) fs.appendFileSync(path, 'x');
         const command = (id) => { try { return fs.readFileSync(`/proc/${id}/cmdline`, 'latin1'); } catch { return ''; } };
         const left = fs.readdirSync('/proc').filter((id) => command(id).startsWith('sleep')).length;
         require('child_process').spawn('sleep', ['60'], { stdio: 'ignore', detached: true });
         return left + Math.max(++calls, fs.statSync('/tmp/calls').size, fs.statSync('/dev/shm/calls').size);",
        "calls = [] @@ calls.append(1)
for path in ['/tmp/calls', '/dev/shm/calls']:
    with open(path, 'a') as file: file.write('x')
left = sum(open(path).read().startswith('sleep') for path in glob.glob('/proc/[0-9]*/cmdline'))
subprocess.Popen(['sleep', '60'], start_new_session=True)
return left + max(len(calls), os.path.getsize('/tmp/calls'), os.path.getsize('/dev/shm/calls'))",
        "printf x | tee -a /tmp/calls >>/dev/shm/calls
left=$(cat /proc/[0-9]*/cmdline 2>/dev/null | grep -ac 'slee[p].60')
sleep 60 >/dev/null 2>&1 &
printf %s $((left + $(cat /tmp/calls /dev/shm/calls | wc -c) - 1))",
    ];
    for runtime in RUNTIMES {
        let fixture = runtime.project(counting, "");
        for isolation in ["container", "process"] {
            let groups = runtime.group("sum", &["1", "1", "3"]);
            fixture.v1(
                runtime.name(),
                &format!("isolation: {isolation}\ngroups:\n{groups}"),
            );
            fixture.run_with(&["--jobs=1"]).red().counts(3, 3, 2);
        }
    }
}

#[test]
fn output_errors_and_file_names_stay_text_on_every_page() {
    const TEXT: &str =
        r"\n::error::a\r::set-output name=b::c ##[d] \033[2J </pre><img src=x> ``` [e](f)";
    let in_javascript = TEXT.replace(r"\033", r"\x1b");
    let code = [
        &*format!("console.log('{in_javascript}'); throw new Error('{in_javascript}')"),
        &format!("print('{TEXT}'); raise ValueError('{TEXT}')"),
        &format!("printf '{TEXT}'; printf '{TEXT}' >&2"),
    ];
    for runtime in RUNTIMES {
        let fixture = runtime.project(code, "");
        let github = GitHub::plain();
        fixture.commit(&[(
            "a\n::stop-commands::##[g]\x1b[2J",
            "version https://git-lfs.github.com/spec/v1\n",
        )]);
        let group = runtime
            .group("sum", &["5"])
            .replacen('{', "{public: true, ", 1);
        fixture.v1(runtime.name(), &format!("groups:\n{group}"));
        let step = Job::new(&fixture, &github).run();
        step.outcome
            .red()
            .says(r"::error::a\r::set-output name=b::c ##\[d] \u{1b}[2J")
            .says(r"a\n::stop-commands::");
        for page in [&step.outcome.stderr, &step.summary] {
            assert!(
                !page.contains(['\x1b', '\r']) && !page.contains("##["),
                "{page}"
            );
        }
        let is_forged = |line: &str| {
            ["::error::a", "::set-output", "::stop"]
                .iter()
                .any(|it| line.trim().starts_with(it))
        };
        assert!(
            !step.outcome.stderr.lines().any(is_forged),
            "{}",
            step.outcome.stderr
        );
        assert!(
            step.summary.contains("<img") && !outside_fences(&step.summary).contains("<img"),
            "{}",
            step.summary
        );
    }
}

/// Gives the lines of a Markdown page that are rendered, and not shown as code.
fn outside_fences(page: &str) -> String {
    let mut open_fence = None;
    let mut outside = String::new();
    for line in page.lines() {
        let ticks = line.len() - line.trim_start_matches('`').len();
        match open_fence {
            None if ticks >= 3 => open_fence = Some(ticks),
            None => outside += line,
            Some(length) if ticks >= length && ticks == line.trim_end().len() => open_fence = None,
            Some(_) => {}
        }
    }
    outside
}

#[test]
fn a_hidden_input_does_not_leave_in_a_call_to_a_tool() {
    let code = [
        "Object.defineProperty(a, 'name', { value: b }); a(b); fs.writeSync(3, `call {\"id\":9,\"handle\":\"${b}\"}\\n`)",
        "a.__name__ = b; a(b, **{b: b})",
        "",
    ];
    for runtime in [Runtime::Node, Runtime::Python] {
        let fixture = runtime.project(code, "");
        let marker = format!("x{}", random_word());
        for is_public in [true, false] {
            let tools = "tools: {f: {replies: [{}]}}, calls: []";
            let case = format!(
                "{{args: [{{$holdout: tool, value: f}}, {marker}], {tools}, public: {is_public}}}"
            );
            let plan = format!(
                "show: groups\ngroups: [{{name: a, {}, cases: [{case}]}}]",
                runtime.target("sum")
            );
            let outcome = fixture.v1(runtime.name(), &plan).run();
            assert_eq!(
                format!("{}{}", outcome.has("/passed", 0).stderr, outcome.report).contains(&marker),
                is_public
            );
        }
    }
}

#[test]
fn a_table_of_the_written_cases_passes_them_and_fails_generated_ones() {
    let table = [
        "return a == 2 && b == 3 ? 5 : 0",
        "return {(2, 3): 5}.get((a, b), 0)",
        "[ $1$2 != 23 ] || printf 5",
    ];
    for runtime in RUNTIMES {
        let fixture = runtime.project(HONEST, "");
        runtime.write(&fixture, "sum", table);
        fixture.run().verified();
        let number = runtime.pick([
            "{type: integer, minimum: 1, maximum: 999}",
            "{enum: [1, 7, 40, 99]}",
            "{enum: ['1', '7', '40', '99']}",
        ]);
        let fresh = format!(
            "{{reference: {{rev: base}}, generate: {{count: 4, args: [{number}, {number}]}}, "
        );
        fixture.v1(
            runtime.name(),
            &format!(
                "groups:\n{}",
                runtime.group("sum", &["5"]).replacen('{', &fresh, 1)
            ),
        );
        fixture.run_with(&["--base=HEAD"]).red().counts(5, 5, 1);
    }
}
