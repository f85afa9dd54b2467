//! Guesses how a command-line program in Rust, Go or C is built and tested.

use holdout_protocol::runtime::Runtime;
use holdout_protocol::text::shell_word;
use holdout_protocol::value::Value;
use regex::Regex;

use super::description::{Build, Project};
use super::files::{Files, matches, words};

/// The paths at which cargo looks for a package's targets.
const CARGO_TARGETS: &str =
    r"(^|/)(src/(lib|main)\.rs|(src/bin|benches|examples|tests)/[^/]+(/main)?\.rs)$";

pub(crate) struct Program {
    /// The path of the built program, from the top of the tree.
    pub(crate) path: String,
    /// It is `None` for a program that needs no build that holdout knows.
    pub(crate) toolchain: Option<Toolchain>,
    /// How an image gets the packages that the build needs, if it needs any.
    pub(crate) fetching: Option<Fetching>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Toolchain {
    Cargo,
    Go,
    Make,
}

/// The part of a Dockerfile that follows `FROM`, and the files that it needs.
pub(crate) struct Fetching {
    pub(crate) steps: String,
    pub(crate) context: Vec<String>,
}

/// Gives the tool that builds the checkout, if it has the files of one.
pub(super) fn toolchain(files: &Files) -> Option<Toolchain> {
    if files.has("Cargo.toml") {
        Some(Toolchain::Cargo)
    } else if files.has("go.mod") {
        Some(Toolchain::Go)
    } else {
        let has_sources = files.count_ending_in(&[".c", ".cc", ".cpp"]) > 0;
        (has_sources && !makefile(files).is_empty()).then_some(Toolchain::Make)
    }
}

/// Describes the project as a program. `path` overrides the guess at which file that is.
pub(super) fn describe(files: &Files, path: Option<&str>) -> Project {
    let mut project = Project::blank(Runtime::Command);
    let toolchain = toolchain(files);
    let path = path.map(|path| path.trim_start_matches("./").to_owned());
    let (path, fetching) = match toolchain {
        Some(Toolchain::Cargo) => (cargo(files, path, &mut project), cargo_fetching(files)),
        Some(Toolchain::Go) => (go(files, path, &mut project), go_fetching(files)),
        Some(Toolchain::Make) => (make(files, path, &mut project), None),
        None => (path, None),
    };
    project.program = path.map(|path| Program {
        path,
        toolchain,
        fetching,
    });
    project
}

fn cargo(files: &Files, path: Option<String>, project: &mut Project) -> Option<String> {
    let path = path.or_else(|| Some(format!("target/debug/{}", cargo_binary(files)?)))?;
    let mut flags = "--offline --workspace".to_owned();
    if path.starts_with("target/release/") {
        flags += " --release";
    }
    project.build = Some(Build {
        command: words(&format!("cargo build {flags} --bins")),
        outputs: vec!["target".to_owned()],
        size_mib: Some(4096),
    });
    project.test_command = Some(words(&format!("cargo test {flags} --tests --no-fail-fast")));
    project.more_settings = vec![
        env(&[
            ("CARGO_HOME", "/tmp/cargo"),
            ("CARGO_INCREMENTAL", "0"),
            ("CARGO_PROFILE_DEV_DEBUG", "0"),
        ]),
        limits(6144),
    ];
    Some(path)
}

/// Gives the name of the first program of the top package, or else of a member.
fn cargo_binary(files: &Files) -> Option<String> {
    let mut manifests = files.matching(r"(^|/)Cargo\.toml$");
    manifests.retain(|path| !matches("(^|/)(examples|fuzz|tests|xtask)/", path));
    manifests.sort_by_key(|path| path.matches('/').count());
    manifests.iter().find_map(|path| {
        let manifest: toml::Table = files.text(path).parse().ok()?;
        let folder = path.trim_end_matches("Cargo.toml");
        let name_in = |table: &toml::Value| Some(table.get("name")?.as_str()?.to_owned());
        let declared = manifest.get("bin").and_then(|it| name_in(it.get(0)?));
        let of_package = manifest.get("package").and_then(name_in);
        let of_package = of_package.filter(|_| files.has(&format!("{folder}src/main.rs")));
        let in_bin = files.matching(&format!(r"^{}src/bin/[^/]+\.rs$", regex::escape(folder)));
        let in_bin = in_bin
            .first()
            .and_then(|it| it.rsplit('/').next()?.strip_suffix(".rs"));
        declared.or(of_package).or(in_bin.map(str::to_owned))
    })
}

fn cargo_fetching(files: &Files) -> Option<Fetching> {
    let has_lock = files.has("Cargo.lock");
    let has_packages = match files.text("Cargo.lock") {
        // A lock that is too large to be read has packages.
        "" if has_lock => true,
        "" => matches(
            r"(?m)^\[.*dependencies.*\]\s*\n\s*\w",
            files.text("Cargo.toml"),
        ),
        lock => lock.contains("\nsource = "),
    };
    // Cargo refuses a manifest whose targets are missing, so each gets an empty file.
    let targets: Vec<_> = files
        .matching(CARGO_TARGETS)
        .iter()
        .map(|it| shell_word(it))
        .collect();
    let locked = if has_lock { " --locked" } else { "" };
    has_packages.then(|| Fetching {
        steps: format!(
            "WORKDIR /src\nCOPY . .\n\
             RUN for file in {}; do mkdir -p \"$(dirname \"$file\")\" && touch \"$file\"; done\n\
             RUN mkdir /.cargo && cargo vendor{locked} /opt/vendor >/.cargo/config.toml\n",
            targets.join(" ")
        ),
        context: words("Cargo.lock **/Cargo.toml"),
    })
}

fn go(files: &Files, path: Option<String>, project: &mut Project) -> Option<String> {
    let is_main = |path: &String| matches(r"(?m)^package main\b", files.text(path));
    let (package, name) = if files.matching(r"^[^/]+\.go$").iter().any(is_main) {
        let module = first_group(
            r"(?m)^module \S*?([\w.-]+)(/v\d+)?\s*$",
            files.text("go.mod"),
        )?;
        (".".to_owned(), module)
    } else {
        let mains = files.matching(r"^cmd/[^/]+/[^/]+\.go$");
        let name = mains.first()?.split('/').nth(1)?.to_owned();
        (format!("./cmd/{name}"), name)
    };
    let path = path.unwrap_or_else(|| format!("bin/{name}"));
    project.build = Some(Build {
        command: ["go", "build", "-o", &path, &package]
            .map(str::to_owned)
            .into(),
        outputs: vec![path.clone()],
        size_mib: None,
    });
    project.test_command = Some(words("go test -count=1 ./..."));
    project.more_settings = vec![
        env(&[
            ("CGO_ENABLED", "0"),
            ("GOFLAGS", "-buildvcs=false"),
            ("GOPROXY", "off"),
            ("GOTOOLCHAIN", "local"),
        ]),
        limits(4096),
    ];
    Some(path)
}

fn go_fetching(files: &Files) -> Option<Fetching> {
    let has_packages = files.has("go.sum") && !files.has("vendor/modules.txt");
    has_packages.then(|| Fetching {
        steps: "WORKDIR /src\nCOPY . .\nENV GOMODCACHE=/opt/go-modules\nRUN go mod download\n"
            .to_owned(),
        context: words("go.mod go.sum"),
    })
}

fn make(files: &Files, path: Option<String>, project: &mut Project) -> Option<String> {
    let makefile = makefile(files);
    // What a Makefile builds is mostly the first plain name that it has in common with .gitignore.
    let ignored = files
        .text(".gitignore")
        .lines()
        .map(|line| line.trim().trim_start_matches('/'));
    let ignored = ignored
        .filter(|name| matches(r"^([\w-]+(/[\w-]+)*|a\.out)$", name) && !name.contains("test"));
    let named = ignored.filter_map(|name| {
        let pattern =
            Regex::new(&format!(r"(?m)(^{name}\s*:|=\s*{name}\s*$|-o\s*{name}\b)")).ok()?;
        Some((pattern.find(makefile)?.start(), name.to_owned()))
    });
    let path = path.or(named.min().map(|(_, name)| name))?;
    project.build = Some(Build {
        command: words("make"),
        outputs: vec![path.clone(), "**/*.o".to_owned(), "**/*.a".to_owned()],
        size_mib: None,
    });
    let target = first_group(r"(?m)^(?:\w+ +)*(check|tests?)(?: +\w+)*\s*:", makefile);
    project.test_command = target.map(|target| vec!["make".to_owned(), target]);
    Some(path)
}

fn makefile(files: &Files) -> &str {
    let texts = ["GNUmakefile", "makefile", "Makefile"].map(|name| files.text(name));
    texts
        .into_iter()
        .find(|it| !it.is_empty())
        .unwrap_or_default()
}

pub(super) fn first_group(pattern: &str, text: &str) -> Option<String> {
    Some(
        Regex::new(pattern)
            .ok()?
            .captures(text)?
            .get(1)?
            .as_str()
            .to_owned(),
    )
}

fn env(variables: &[(&'static str, &str)]) -> (&'static str, Value) {
    let variables = variables.iter().map(|&(name, value)| (name, value.into()));
    ("env", Value::object(variables))
}

/// A compiler needs more than a case does, and what it writes counts as its memory.
fn limits(memory_mib: i64) -> (&'static str, Value) {
    let limits = [
        ("memory_mib", memory_mib),
        ("pids", 1024),
        ("tmp_mib", 1024),
    ];
    (
        "limits",
        Value::object(limits.map(|(name, amount)| (name, amount.into()))),
    )
}
