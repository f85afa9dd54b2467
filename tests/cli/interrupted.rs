//! Tests that a command which was killed between writing a plan and writing its workflow can be
//! finished by running it again.

use crate::support::fixture::Fixture;
use crate::support::{holdout, sha256};

const PLAN: &str = "trusted/plan.yaml";

/// Runs `holdout plan` with `words` and the workflow, and gives its exit code and stderr.
fn run(fixture: &Fixture, words: &str) -> (Option<i32>, String) {
    let mut command = holdout();
    command
        .arg("plan")
        .args(words.split(' '))
        .arg("--workflow=workflow.yml")
        .current_dir(fixture.path(""));
    let output = command.output().unwrap();
    (
        output.status.code(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

fn read(fixture: &Fixture, path: &str) -> String {
    std::fs::read_to_string(fixture.path(path)).unwrap()
}

fn pin_in_workflow(fixture: &Fixture, pin: &str) {
    std::fs::write(
        fixture.path("workflow.yml"),
        format!("jobs: {{a: {{with: {{sha256: '{pin}'}}}}}}\n"),
    )
    .unwrap();
}

#[test]
fn running_it_again_mends_the_pin_but_never_pins_a_change_that_somebody_else_made() {
    let fixture = Fixture::new(&[("m.py", "def f(): return 2")]);
    std::fs::write(fixture.path("t.json"), r#"[{"args": [], "expected": 2}]"#).unwrap();
    let groups =
        "groups: [{name: a, module: m, export: f, reference: {rev: base}, cases: [{expected: 1}]}]";
    fixture.v1("python", groups);
    let update = format!("update {PLAN} --cwd=candidate --yes");
    let approve = format!("approve {PLAN} {}", "a".repeat(40));
    let import = format!("import t.json --out={PLAN} --module=m --export=f --replace");
    for command in [&update, &approve, &import] {
        let old_pin = sha256(read(&fixture, PLAN));
        pin_in_workflow(&fixture, &old_pin);
        assert_eq!(run(&fixture, command).0, Some(0));
        let plan = read(&fixture, PLAN);
        let workflow = read(&fixture, "workflow.yml");
        assert!(workflow.contains(&sha256(&plan)) && !workflow.contains(&old_pin));

        // A kill between the two writes leaves the new plan with the old pin.
        pin_in_workflow(&fixture, &old_pin);
        let (exit, said) = run(&fixture, command);
        assert!(
            exit == Some(0) && said.contains("an earlier change to the plan left behind"),
            "{said}"
        );
        assert_eq!(
            (read(&fixture, PLAN), read(&fixture, "workflow.yml")),
            (plan.clone(), workflow)
        );

        for (pin, edit) in [
            (old_pin, "# Somebody else's edit.\n"),
            (sha256("another plan"), ""),
        ] {
            pin_in_workflow(&fixture, &pin);
            std::fs::write(fixture.path(PLAN), format!("{edit}{plan}")).unwrap();
            let (exit, said) = run(&fixture, command);
            assert!(
                exit == Some(2) && said.contains("find out why they differ"),
                "{said}"
            );
            assert!(read(&fixture, "workflow.yml").contains(&pin));
        }
    }
}
