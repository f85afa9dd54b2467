//! Tells a source file's language from its path, and parses the file with that language's grammar.

use holdout_protocol::runtime::{Language, Runtime};
use tree_sitter::{Parser, Tree};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Grammar {
    JavaScript,
    TypeScript,
    Tsx,
    Python,
}

impl Grammar {
    /// Gives the grammar for a path's extension. A `.d.ts` file has none, because it holds no code.
    pub(crate) fn of(path: &str) -> Option<Self> {
        let (stem, extension) = path.rsplit_once('.')?;
        match extension {
            "js" | "cjs" | "mjs" | "jsx" => Some(Self::JavaScript),
            "ts" | "cts" | "mts" if !stem.ends_with(".d") => Some(Self::TypeScript),
            "tsx" => Some(Self::Tsx),
            "py" => Some(Self::Python),
            _ => None,
        }
    }

    /// Gives the syntax tree of `code`, or `None` if any part of it does not parse.
    pub(crate) fn parse(self, code: &str) -> Option<Tree> {
        let language = match self {
            Self::JavaScript => tree_sitter_javascript::LANGUAGE,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            Self::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
            Self::Python => tree_sitter_python::LANGUAGE,
        };
        let mut parser = Parser::new();
        parser.set_language(&language.into()).ok()?;
        parser
            .parse(code, None)
            .filter(|tree| !tree.root_node().has_error())
    }
}

/// Gives the grammar of `path`, if it is a source file in the language of `runtime`.
pub(crate) fn source_grammar(path: &str, runtime: Runtime) -> Option<Grammar> {
    let grammar = Grammar::of(path)?;
    let is_python = grammar == Grammar::Python;
    (is_python == runtime.loads(Language::Python)).then_some(grammar)
}
