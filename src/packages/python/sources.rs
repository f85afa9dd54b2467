//! Reads which indexes a `pyproject.toml` names, in the tables of uv and of Poetry.

use std::collections::BTreeMap;

use holdout_protocol::error::RunError;
use serde_json::Value;

use super::list::{Rank, name_of};
use super::poetry;
use super::read::Reader;
use crate::packages::files::{entries, items, strings, text_of};
use crate::packages::source::Source;

impl Reader<'_, '_> {
    pub(super) fn read_indexes(&mut self, path: &str, manifest: &Value) -> Result<(), RunError> {
        let uv = &manifest["tool"]["uv"];
        let of_poetry = &manifest["tool"]["poetry"]["source"];
        self.read_uv_indexes(path, uv)?;
        self.read_poetry_indexes(path, of_poetry)?;

        let addresses: BTreeMap<_, _> = items(&uv["index"])
            .chain(items(of_poetry))
            .filter_map(|index| Option::zip(index["name"].as_str(), index["url"].as_str()))
            .collect();
        for (name, places) in entries(&uv["sources"]).chain(poetry::all_dependencies(manifest)) {
            let named = items(places).chain([places]).find_map(|place| {
                addresses.get(place["index"].as_str().or(place["source"].as_str())?)
            });
            if let Some(address) = named {
                let source = Source::named_in(path, address)?;
                self.list.index_of.insert(name_of(name), source);
            }
        }
        Ok(())
    }

    /// uv takes a package from the first index that has it, and asks the default one last.
    fn read_uv_indexes(&mut self, path: &str, uv: &Value) -> Result<(), RunError> {
        // An explicit index serves only the packages that name it.
        let tables = items(&uv["index"]).filter(|index| index["explicit"] != true);
        let mut named: Vec<_> = tables
            .map(|index| (text_of(&index["url"]).to_owned(), index["default"] == true))
            .collect();
        named.extend(strings(&uv["extra-index-url"]).map(|address| (address, false)));
        named.extend(
            uv["index-url"]
                .as_str()
                .map(|address| (address.to_owned(), true)),
        );
        for (address, is_default) in named {
            self.has_main_index |= is_default;
            let rank = if is_default {
                Rank::Usual
            } else {
                Rank::Preferred(self.list.indexes.len())
            };
            self.list.add_index(Source::named_in(path, &address)?, rank);
        }
        Ok(())
    }

    /// A primary source turns the default one off, unless that is listed too, without an address.
    fn read_poetry_indexes(&mut self, path: &str, sources: &Value) -> Result<(), RunError> {
        let lists_default = items(sources).any(|source| source["url"].is_null());
        for source in items(sources).filter(|source| source["url"].is_string()) {
            let rank = match text_of(&source["priority"]) {
                "explicit" => continue,
                "supplemental" | "secondary" => Rank::LastResort,
                _ => Rank::Usual,
            };
            self.has_main_index |= rank == Rank::Usual && !lists_default;
            let address = text_of(&source["url"]);
            self.list.add_index(Source::named_in(path, address)?, rank);
        }
        Ok(())
    }
}
