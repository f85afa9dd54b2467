//! Imports point one way, which is what keeps expected values away from the code that talks to containers.

use std::path::Path;

use crate::support::project;

/// Each module, with all that it may name besides the single files of `src`, and the crates only it uses.
const LAYERS: &[(&str, &str, &str)] = &[
    ("value", "", ""),
    ("question", "value", ""),
    ("inputs", "value question", ""),
    ("plan", "value question inputs", ""),
    ("cases", "value question inputs plan", ""),
    ("blind", "value question plan", ""),
    ("evidence", "value question inputs plan cases", ""),
    ("verdict", "value question plan cases blind evidence", ""),
    ("report", "value question plan cases blind evidence verdict", ""),
    ("mutants", "", "tree_sitter"),
    ("snapshot", "question", "gix"),
    ("sandbox", "question", "bollard"),
    ("runtime", "value question sandbox", ""),
    ("judge", "value question", ""),
    ("seal", "", "age"),
    ("host_image", "question snapshot sandbox", ""),
    ("oracle", "question inputs plan cases evidence verdict report snapshot sandbox runtime judge seal", ""),
    ("authoring", "value question inputs plan cases evidence verdict report mutants snapshot runtime seal oracle", ""),
    ("attest", "plan verdict report oracle", ""),
    ("github", "plan cases evidence verdict report snapshot sandbox judge seal oracle attest", "octocrab"),
    (
        "cli",
        "value question plan cases evidence verdict report mutants snapshot sandbox judge seal host_image oracle authoring attest github",
        "anyhow clap",
    ),
];

fn names(folder: &Path, name: &str) -> bool {
    std::fs::read_dir(folder).unwrap().flatten().map(|entry| entry.path()).any(|path| match path.extension() {
        None => names(&path, name),
        Some(end) => end == "rs" && std::fs::read_to_string(&path).unwrap().contains(name),
    })
}

#[test]
fn each_module_names_only_those_below_it() {
    let folders = std::fs::read_dir(project("src")).unwrap().flatten().filter(|entry| entry.path().is_dir());
    assert_eq!(folders.count(), LAYERS.len());
    for &(module, allowed, _) in LAYERS {
        let folder = project("src").join(module);
        for &(other, _, own_crates) in LAYERS.iter().filter(|(other, ..)| *other != module) {
            assert!(
                allowed.split(' ').any(|name| name == other) || !names(&folder, &format!("crate::{other}")),
                "{module} names {other}"
            );
            for own_crate in own_crates.split_whitespace() {
                assert!(!names(&folder, &format!(" {own_crate}::")), "{module} uses {own_crate}");
            }
        }
        assert!(!names(&folder, "crate::{") && !names(&folder, "super::super"), "{module} hides an import");
    }
    for (module, ..) in &LAYERS[..10] {
        assert!(
            ["tokio", "async ", "std::fs", "std::process", "std::env", "crate::host"]
                .iter()
                .all(|name| !names(&project("src").join(module), name)),
            "{module} is not pure"
        );
    }
}
