//! Tells the owner what was recorded and what was left out, so that a gap in the plan does not go
//! unnoticed.

use holdout_protocol::text::{counted, one_line, quoted, shortened};

use super::flags::Flags;
use crate::authoring::project::Project;
use crate::authoring::record::Recording;

pub(super) fn summary(flags: &Flags, recording: &Recording, project: &Project) -> String {
    let mut lines = Vec::new();
    for (module, cases) in &recording.cases {
        let cases = counted(cases.len(), "case");
        lines.push(format!("Recorded {cases} of {}.", quoted(module)));
    }
    if recording.repeats > 0 {
        let calls = counted(recording.repeats, "call");
        lines.push(format!("{calls} repeated an earlier one."));
    }
    for (why, calls_by_name) in &recording.left_out {
        let calls = counted(calls_by_name.values().sum(), "call");
        let names = short_list(calls_by_name.keys());
        lines.push(format!("Left out {calls}, as {why}: {names}."));
    }
    if recording.unchecked_steps > 0 {
        let steps = counted(recording.unchecked_steps, "step");
        let names = short_list(recording.unchecked_names.iter());
        lines.push(format!(
            "For {steps}, the result cannot be written, and is not compared: {names}."
        ));
    }
    if flags.is_from_tests() {
        lines.extend(recording.coverage.lines());
    }
    for path in &project.ignored {
        lines.push(format!(
            "Git ignores {}. If the code needs it, put it under files in the plan.",
            quoted(path)
        ));
    }
    lines.iter().map(|line| one_line(line) + "\n").collect()
}

fn short_list<'a>(names: impl Iterator<Item = &'a String>) -> String {
    let names: Vec<_> = names.map(String::as_str).collect();
    shortened(&names.join(", "), 400)
}
