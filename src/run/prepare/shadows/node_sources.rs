//! Finds shadows over the sources that a test runner compiles, such as TypeScript's.

use holdout_sandbox::snapshot::{Found, Listing, Tree};

use super::files::{SourceFile, folder_of, paths, sources};
use super::node::{PossibleShadow, SOURCE_ENDINGS, through_alias};
use super::shadow::{Shadow, Shadowed};

/// The endings that a runner which compiles the code tries, in Jest's order.
const COMPILED_ENDINGS: [&str; 6] = [".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx"];
/// So many of those come first, and need no compiler.
const NATIVE_ENDINGS: usize = 3;

/// Finds the scripts that a test runner would load in place of a source that it compiles. A build
/// does not excuse them, because the tests may import the source.
pub(super) fn possible_shadows(listing: &Listing) -> Vec<PossibleShadow> {
    let mut found = Vec::new();
    for path in paths(listing).filter(|path| !path.split('/').any(|it| it == "node_modules")) {
        for (position, ending) in COMPILED_ENDINGS.iter().enumerate().skip(NATIVE_ENDINGS) {
            let Some(stem) = path.strip_suffix(ending) else {
                continue;
            };
            let folder = stem.strip_suffix("/index");
            let earlier = [&["", ".json"], &COMPILED_ENDINGS[..position]].concat();
            let beside = earlier.iter().map(|ending| format!("{stem}{ending}"));
            let above = folder
                .iter()
                .flat_map(|it| earlier.iter().map(move |end| format!("{it}{end}")));
            for file in beside
                .chain(above)
                .filter(|it| listing.find(it) == Found::File)
            {
                let mut names = vec![stem.to_owned()];
                names.extend((!file.ends_with(".json")).then(|| format!("{stem}.js")));
                names.extend(folder.map(str::to_owned));
                let aliases: Vec<_> = names.iter().map(|name| through_alias(name)).collect();
                names.extend(aliases);
                let shadowed = Shadowed::FileOfTheBase(path.to_owned());
                let shadow = Shadow { file, shadowed };
                found.push(PossibleShadow { names, shadow });
            }
        }
    }
    found
}

/// Takes out the JSON files, which Jest tries last unless its settings give another order.
pub(super) fn without_data_that_jest_tries_last(
    mut possible_shadows: Vec<PossibleShadow>,
    tree: &Tree,
) -> Vec<PossibleShadow> {
    // Any file comes before a folder.
    let is_data = |PossibleShadow { shadow, .. }: &PossibleShadow| {
        let folder = shadow.shadowed_file().map(folder_of);
        shadow.file.ends_with(".json") && folder == Some(folder_of(&shadow.file))
    };
    let gives_order = |file: &SourceFile| may_put_json_first(&file.text);
    if possible_shadows.iter().any(is_data) {
        let endings = [&SOURCE_ENDINGS[..], &[".json"]].concat();
        if !sources(tree, &endings).iter().any(gives_order) {
            possible_shadows.retain(|possible| !is_data(possible));
        }
    }
    possible_shadows
}

/// Tells whether Jest's settings have a list of endings that is not plainly one with JSON last.
fn may_put_json_first(settings: &str) -> bool {
    settings.split("moduleFileExtensions").skip(1).any(|rest| {
        let list = rest
            .trim_start_matches(['"', '\'', ':', ' '])
            .strip_prefix('[');
        let Some((list, after)) = list.and_then(|list| list.split_once(']')) else {
            return true;
        };
        let is_literal = |item: &str| item.is_empty() || item.starts_with(['"', '\'']);
        let is_computed =
            !list.split(',').map(str::trim).all(is_literal) || after.trim_start().starts_with('.');
        let later = list.split_once("json").unwrap_or_default().1;
        is_computed || later.contains("ts") || later.contains("jsx")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_list_of_endings_shows_that_json_comes_last() {
        for (list, is_json_last) in [
            ("['js', 'ts', 'json'],", true),
            ("[\n  \"ts\",\n  \"json\",\n]", true),
            ("['js', 'json', 'ts']", false),
            ("['js', 'json'].concat(['ts'])", false),
            ("['js', 'json', ENDING]", false),
            ("[...defaults, 'json']", false),
            ("endings", false),
        ] {
            let settings = format!("moduleFileExtensions: {list}");
            assert_eq!(may_put_json_first(&settings), !is_json_last, "{list}");
        }
    }
}
