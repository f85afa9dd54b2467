//! Finds the test runner that a Node project's scripts start, with its arguments.

use holdout_core::plan::Conventions;
use holdout_protocol::split::Runner;
use serde_json::Value as Json;

use super::files::{Files, matches, words as words_of};

/// The programs that run tests and have no support here.
const OTHER_RUNNERS: [&str; 12] = [
    "ava", "borp", "bun", "jasmine", "karma", "lab", "qunit", "tap", "tape", "tsx", "uvu", "vitest",
];
/// The programs whose words name other scripts of the package.
const SCRIPT_RUNNERS: [&str; 6] = ["npm", "npm-run-all", "pnpm", "run-p", "run-s", "yarn"];
/// Scripts may name each other in a circle.
const MAX_DEPTH: usize = 4;

pub(super) enum Found {
    Known(Invocation),
    /// It holds the runner's name.
    Other(&'static str),
    InAnotherFolder,
}

pub(super) struct Invocation {
    pub(super) runner: Runner,
    pub(super) args: Vec<String>,
    pub(super) env: Vec<(String, String)>,
    /// The words between the variables and the runner's name, such as flags for Node.
    pub(super) prefix: Vec<String>,
}

/// Lists the runners that the `test` script starts, the known ones first. If it starts none, this
/// goes by what the project depends on or imports.
pub(super) fn find(files: &Files, package: &Json) -> Vec<Found> {
    let commands = commands_of(package, "test", MAX_DEPTH);
    let mut found = Vec::new();
    let mut has_left_the_top = false;
    for command in &commands {
        has_left_the_top |= command.first().is_some_and(|word| word == "cd");
        match in_command(command) {
            Some(_) if has_left_the_top => found.push(Found::InAnotherFolder),
            runner => found.extend(runner),
        }
    }
    if found.is_empty() {
        found.extend(guess(files, package, &commands));
    }
    found.sort_by_key(|it| !matches!(it, Found::Known(_)));
    found
}

fn guess(files: &Files, package: &Json, commands: &[Vec<String>]) -> Option<Found> {
    let has = |name: &str| package["devDependencies"].get(name).is_some();
    let runner = if has("vitest") {
        return Some(Found::Other("vitest"));
    } else if has("jest") {
        Runner::Jest
    } else if has("mocha") {
        Runner::Mocha
    } else if files.0.values().any(|text| imports_node_test(text)) {
        Runner::Node
    } else {
        return None;
    };
    let flags = commands
        .iter()
        .find_map(|words| flags_before_test(files, words));
    Some(Found::Known(Invocation {
        runner,
        args: flags.filter(|_| runner == Runner::Node).unwrap_or_default(),
        env: Vec::new(),
        prefix: Vec::new(),
    }))
}

fn imports_node_test(text: &str) -> bool {
    matches(r#"['"]node:test['"]"#, text)
}

/// Gives the flags of a command such as `node --conditions development test.js`.
fn flags_before_test(files: &Files, words: &[String]) -> Option<Vec<String>> {
    let (file, words) = words.split_last()?;
    let start = words.iter().position(|word| word == "node")?;
    let is_test = imports_node_test(files.text(file.trim_start_matches("./")));
    is_test.then(|| plain_arguments(&words[start + 1..], Runner::Node))
}

/// Lists the commands of a script as their words, with those of the scripts that it starts.
fn commands_of(package: &Json, name: &str, depth: usize) -> Vec<Vec<String>> {
    let script = package["scripts"][name].as_str().unwrap_or_default();
    let words = shlex::split(&script.replace(';', " ; ")).unwrap_or_default();
    let mut commands = Vec::new();
    for command in words.split(|word| matches!(word.as_str(), "&&" | "||" | ";" | "|")) {
        let start = command
            .iter()
            .position(|word| SCRIPT_RUNNERS.contains(&word.as_str()));
        let mut inner = Vec::new();
        if let Some(start) = start.filter(|_| depth > 0) {
            for word in command[start + 1..].iter().take_while(|word| *word != "--") {
                inner.extend(commands_of(package, word, depth - 1));
            }
            let passed_on = command.iter().skip_while(|word| *word != "--").skip(1);
            if let Some(last) = inner.last_mut() {
                last.extend(passed_on.cloned());
            }
            for of_script in &mut inner {
                of_script.splice(0..0, command[..start].iter().cloned());
            }
        }
        if inner.is_empty() && !command.is_empty() {
            commands.push(command.to_vec());
        }
        commands.extend(inner);
    }
    commands
}

fn in_command(words: &[String]) -> Option<Found> {
    let (position, runner) = words.iter().enumerate().find_map(|(position, word)| {
        let name = word.rsplit('/').next()?.trim_end_matches(".js");
        let runner = match name {
            "jest" => Ok(Runner::Jest),
            "mocha" | "_mocha" => Ok(Runner::Mocha),
            "node" if words.iter().any(|word| word == "--test") => Ok(Runner::Node),
            _ => Err(*OTHER_RUNNERS.iter().find(|other| *other == word)?),
        };
        Some((position, runner))
    })?;
    let runner = match runner {
        Ok(runner) => runner,
        Err(other) => return Some(Found::Other(other)),
    };
    let (variables, prefix): (Vec<_>, Vec<_>) = words[..position]
        .iter()
        .cloned()
        .partition(|word| matches("^[A-Z_][A-Z0-9_]*=[^$]*$", word));
    let mut env: Vec<_> = variables
        .iter()
        .filter_map(|word| word.split_once('='))
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect();
    let mut args = Vec::new();
    // Node must load nothing before holdout's own program, so the runner is asked to load it.
    if runner != Runner::Jest {
        // A tool such as c8 may start Node, and has flags of its own.
        if let Some(start) = prefix.iter().position(|word| word == "node") {
            args.extend(split_off_preloads(prefix[start..].to_vec()).0);
            args.extend(conditions_in(&prefix[start..]));
        }
        for (_, value) in env.iter_mut().filter(|(name, _)| name == "NODE_OPTIONS") {
            let (preloads, others) = split_off_preloads(words_of(value));
            args.extend(preloads);
            *value = others.join(" ");
        }
    }
    args.extend(plain_arguments(&words[position + 1..], runner));
    Some(Found::Known(Invocation {
        runner,
        args,
        env,
        prefix,
    }))
}

/// Gives the options with which Node loads a module first, and the other words.
fn split_off_preloads(words: Vec<String>) -> (Vec<String>, Vec<String>) {
    let mut is_value = false;
    words.into_iter().partition(|word| {
        let is_preload = is_value || matches("^(-r|--require|--import)($|=)", word);
        is_value = !is_value && is_preload && !word.contains('=');
        is_preload
    })
}

/// Gives Node's conditions in the one form that mocha takes too.
fn conditions_in(words: &[String]) -> Vec<String> {
    let command = words.join(" ").replace(" -C ", " --conditions=");
    let mut flags = words_of(&command.replace("--conditions ", "--conditions="));
    flags.retain(|flag| flag.starts_with("--conditions="));
    flags
}

/// Leaves out what only a shell understands, with the option that it is the value of.
fn plain_arguments(words: &[String], runner: Runner) -> Vec<String> {
    let mut args: Vec<String> = Vec::new();
    for word in words.iter().take_while(|word| !matches(r"^\d?>", word)) {
        if matches(r"\$[\w({]", word) {
            args.pop_if(|option| Conventions::of(runner).takes_value(option));
        } else if word != "--" && word != "--test" {
            args.push(word.clone());
        }
    }
    args
}
