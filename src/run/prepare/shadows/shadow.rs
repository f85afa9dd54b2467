//! Defines a shadow, which both interpreters' rules find and the checks then weigh.

/// A file that would be loaded in place of something else.
#[derive(Clone)]
pub(super) struct Shadow {
    pub(super) file: String,
    pub(super) shadowed: Shadowed,
}

/// What a shadow would be loaded in place of.
#[derive(Clone)]
pub(super) enum Shadowed {
    File(String),
    /// A file that matters only if the base has it. In Node, adding a file and a folder of one name
    /// together is a common way to split a module up.
    FileOfTheBase(String),
    /// A module of the image, which a script of the base would import.
    Import {
        module: String,
        script: String,
    },
}

impl Shadow {
    pub(super) fn over_file(file: String, shadowed: &str) -> Self {
        let shadowed = Shadowed::File(shadowed.to_owned());
        Self { file, shadowed }
    }

    pub(super) fn over_import(file: String, module: &str, script: &str) -> Self {
        let shadowed = Shadowed::Import {
            module: module.to_owned(),
            script: script.to_owned(),
        };
        Self { file, shadowed }
    }

    /// Gives the path of what is shadowed, if that is a file of the tree.
    pub(super) fn shadowed_file(&self) -> Option<&str> {
        match &self.shadowed {
            Shadowed::File(path) | Shadowed::FileOfTheBase(path) => Some(path),
            Shadowed::Import { .. } => None,
        }
    }
}
