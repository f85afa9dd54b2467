//! Reads `poetry.lock`, and puts Poetry's own way of writing requirements into the standard one.

use std::collections::{BTreeMap, BTreeSet};

use holdout_protocol::error::RunError;
use serde_json::Value;

use super::list::{Package, name_of, requirement};
use super::read::Reader;
use crate::packages::errors::unreadable;
use crate::packages::files::{entries, follow, items, split, strings, text_of};
use crate::packages::source::Source;

/// Each extra repeats a package's ranges, so their number has to be bounded.
const MAX_ALTERNATIVES: usize = 32;

impl Reader<'_, '_> {
    pub(super) fn read_poetry_lock(&mut self, path: &str, lock: &Value) -> Result<(), RunError> {
        if !text_of(&lock["metadata"]["lock-version"]).starts_with(['1', '2']) {
            return Err(unreadable(
                path,
                "holdout knows only versions 1 and 2 of this format",
            ));
        }
        for entry in items(&lock["package"]) {
            let source = &entry["source"];
            let folder = follow(split(path).0, text_of(&source["url"]));
            match folder.filter(|_| source["type"] == "directory") {
                Some(folder) => {
                    self.read_project(&folder)?;
                }
                None => self.list.locked.push(package(path, lock, entry)?),
            }
        }
        Ok(())
    }
}

fn package(path: &str, lock: &Value, entry: &Value) -> Result<Package, RunError> {
    let name = text_of(&entry["name"]);
    let source = &entry["source"];
    let index = source["url"]
        .as_str()
        .filter(|_| source["type"] == "legacy");
    // The markers are one text, or a text for each group.
    let markers = entries(&entry["markers"]).map(|(_, marker)| marker);
    let markers = markers.chain([&entry["markers"]]).filter_map(Value::as_str);
    let mut package = Package {
        name: name_of(name),
        version: text_of(&entry["version"]).to_owned(),
        markers: markers.map(str::to_owned).collect(),
        source: index
            .map(|index| Source::named_in(path, index))
            .transpose()?,
        is_from_address: !source.is_null() && index.is_none(),
        ..Package::default()
    };
    add_requirements(&mut package, entry);
    for file in items(&entry["files"]).chain(items(&lock["metadata"]["files"][name])) {
        package.add_file(path, text_of(&file["file"]), text_of(&file["hash"]))?;
    }
    Ok(package)
}

/// Reads the keys `dependencies` and `extras`, which a manifest and an entry of the lock both have.
pub(super) fn add_requirements(package: &mut Package, holder: &Value) {
    let table = &holder["dependencies"];
    package.requires = requirements(table);
    let by_name: BTreeMap<_, _> = entries(table).map(|it| (name_of(it.0), it)).collect();
    for (extra, members) in entries(&holder["extras"]) {
        let names: BTreeSet<_> = strings(members).map(|text| name_of(&text)).collect();
        let chosen = names.iter().filter_map(|name| by_name.get(name).copied());
        let chosen = alternatives(chosen).map(|(name, written)| in_standard_form(name, written));
        package.extras.insert(name_of(extra), chosen.collect());
    }
}

/// Gives the requirements of a table that are not optional.
pub(super) fn requirements(table: &Value) -> Vec<String> {
    alternatives(entries(table))
        .filter(|(_, written)| written["optional"] != true)
        .map(|(name, written)| in_standard_form(name, written))
        .collect()
}

/// Lists the dependencies in all of a manifest's tables for Poetry.
pub(super) fn all_dependencies(manifest: &Value) -> impl Iterator<Item = (&String, &Value)> {
    let poetry = &manifest["tool"]["poetry"];
    let groups = entries(&poetry["group"]).map(|(_, group)| &group["dependencies"]);
    let tables = groups.chain([&poetry["dependencies"], &poetry["dev-dependencies"]]);
    tables.flat_map(entries)
}

/// A package may have a list of ranges, each for other versions of Python.
fn alternatives<'a>(
    packages: impl Iterator<Item = (&'a String, &'a Value)>,
) -> impl Iterator<Item = (&'a str, &'a Value)> {
    let packages = packages.filter(|(name, _)| *name != "python");
    packages.flat_map(|(name, value)| {
        let single = Some(value).filter(|value| !value.is_array());
        items(value)
            .chain(single)
            .take(MAX_ALTERNATIVES)
            .map(|one| (name.as_str(), one))
    })
}

fn in_standard_form(name: &str, written: &Value) -> String {
    let range = written.as_str().unwrap_or(text_of(&written["version"]));
    let range = if range.contains('|') {
        outer_limits(range)
    } else {
        clauses(range)
    };
    let range: Vec<_> = range
        .iter()
        .map(|(sign, version)| format!("{sign}{version}"))
        .collect();

    let mut conditions = vec![text_of(&written["markers"]).to_owned()];
    conditions.push(python_marker(text_of(&written["python"])));
    conditions.extend(
        written["platform"]
            .as_str()
            .map(|it| format!("sys_platform == '{it}'")),
    );
    conditions.retain(|condition| !condition.is_empty());
    let conditions: Vec<_> = conditions.iter().map(|it| format!("({it})")).collect();

    let extras: Vec<_> = strings(&written["extras"]).collect();
    requirement(name, &extras, &range.join(","), &conditions.join(" and "))
}

/// The standard cannot say "or" in a range. So this gives the lower limit of the lowest alternative,
/// and the upper limit of the highest.
fn outer_limits(range: &str) -> Vec<(String, String)> {
    let mut alternatives: Vec<_> = range.split('|').map(clauses).collect();
    alternatives.retain(|clauses| !clauses.is_empty());
    alternatives.sort_by_key(|clauses| numbers_in(&clauses[0].1));
    let lower = alternatives.first().into_iter().flatten();
    let upper = alternatives.last().into_iter().flatten();
    lower
        .filter(|(sign, _)| sign.starts_with('>'))
        .chain(upper.filter(|(sign, _)| sign.starts_with('<')))
        .cloned()
        .collect()
}

fn numbers_in(version: &str) -> Vec<u32> {
    version.split('.').map_while(|it| it.parse().ok()).collect()
}

fn python_marker(range: &str) -> String {
    let compare = |(sign, version): (String, String)| {
        let is_full = version.matches('.').count() > 1;
        let variable = if is_full {
            "python_full_version"
        } else {
            "python_version"
        };
        format!("{variable} {sign} '{version}'")
    };
    let all_of = |part| Vec::from_iter(clauses(part).into_iter().map(compare)).join(" and ");
    let mut alternatives: Vec<_> = range.split('|').map(all_of).collect();
    alternatives.retain(|alternative| !alternative.is_empty());
    alternatives.join(" or ")
}

/// Splits a range into comparisons, each a sign and a version.
fn clauses(range: &str) -> Vec<(String, String)> {
    let mut clauses = Vec::new();
    let mut sign = String::new();
    for word in range.split([',', ' ']) {
        let version = word.trim_start_matches(['^', '~', '<', '>', '=', '!']);
        sign += &word[..word.len() - version.len()];
        if version.is_empty() || version == "*" {
            continue;
        }
        let numbers = numbers_in(version);
        let last = numbers.len().saturating_sub(1);
        // This is the position of the number that may not grow.
        let fixed = match sign.as_str() {
            "^" => Some(
                numbers
                    .iter()
                    .position(|&number| number > 0)
                    .unwrap_or(last),
            ),
            "~" => Some(last.min(1)),
            _ => None,
        };
        let standard_sign = match sign.as_str() {
            "^" | "~" => ">=",
            "" | "=" => "==",
            other => other,
        };
        clauses.push((standard_sign.to_owned(), version.to_owned()));
        if let Some(fixed) = fixed.filter(|_| !numbers.is_empty()) {
            let mut limit: Vec<_> = numbers[..fixed].iter().map(u32::to_string).collect();
            limit.push((u64::from(numbers[fixed]) + 1).to_string());
            clauses.push(("<".to_owned(), limit.join(".")));
        }
        sign.clear();
    }
    clauses
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::in_standard_form;

    #[test]
    fn poetrys_ranges_keep_their_meaning() {
        for (written, standard) in [
            (json!("^1.2.3"), "a>=1.2.3,<2"),
            (json!("^0.2.3"), "a>=0.2.3,<0.3"),
            (json!("^0.0"), "a>=0.0,<0.1"),
            (json!("~1.2.3"), "a>=1.2.3,<1.3"),
            (json!("~1"), "a>=1,<2"),
            (json!("~=1.2"), "a~=1.2"),
            (json!(">= 1.2, < 2"), "a>=1.2,<2"),
            (json!("1.*"), "a==1.*"),
            (json!("*"), "a"),
            (json!("^10.1 || ^2"), "a>=2,<11"),
            (
                json!({"version": "2", "extras": ["b"], "python": "~2.7 || >=3.6.1"}),
                "a[b]==2 ; (python_version >= '2.7' and python_version < '2.8' or \
                 python_full_version >= '3.6.1')",
            ),
        ] {
            assert_eq!(in_standard_form("a", &written), standard);
        }
    }
}
