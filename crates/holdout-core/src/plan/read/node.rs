//! A place in a plan, with the methods that turn what stands there into a typed value or a
//! [`Problem`].
//!
//! A run stops at the first problem. `holdout plan check` collects problems instead: an unknown
//! key, an optional key or an item of a list that has a problem is noted and left out, and the
//! reading goes on.

use std::cell::RefCell;
use std::fmt::Write as _;
use std::ops::RangeInclusive;
use std::time::Duration;

use holdout_protocol::text::quoted;
use holdout_protocol::value::{Integer, Secrets, Text, Value};

use crate::plan::syntax::{Document, Problem};

/// What a reader gives: the thing that it read, or the rule that the plan breaks.
pub(super) type Read<T> = Result<T, Problem>;

#[derive(Clone, Copy)]
pub(super) struct DocNode<'a> {
    pub(super) value: &'a Value,
    parent: Option<&'a DocNode<'a>>,
    /// The node's position among its parent's children.
    position: usize,
    label: Label<'a>,
    in_yaml: bool,
    pub(super) secrets: &'a Secrets,
    /// Where problems are collected, if they are.
    problems: Option<&'a RefCell<Vec<Problem>>>,
}

/// How a node is named in the place of a problem.
#[derive(Clone, Copy)]
enum Label<'a> {
    /// An item of a list is named by its position.
    Index,
    /// A key of the format is named as it is.
    Key(&'a str),
    /// A key that the plan's author chose is left out, because it may be part of a hidden case.
    Unnamed,
}

// Starting, and reporting problems.
impl<'a> DocNode<'a> {
    pub(super) fn root(document: &'a Document) -> Self {
        Self {
            value: document.revealed.as_ref().unwrap_or(&document.root),
            secrets: &document.secrets,
            parent: None,
            position: 0,
            label: Label::Unnamed,
            in_yaml: document.is_yaml,
            problems: None,
        }
    }

    /// Makes this node and all below it note in `problems` those that need not stop the reading.
    pub(super) fn collecting(self, problems: &'a RefCell<Vec<Problem>>) -> Self {
        Self {
            problems: Some(problems),
            ..self
        }
    }

    /// Makes a problem at this node.
    pub(super) fn problem(&self, message: impl Into<String>) -> Problem {
        let mut path: Vec<_> = std::iter::successors(Some(self), |node| node.parent).collect();
        // The root is no step on the way from the root.
        path.pop();
        path.reverse();

        let mut place = String::new();
        for node in &path {
            match node.label {
                Label::Index => {
                    let _ = write!(place, "[{}]", node.position);
                }
                Label::Key(key) => {
                    if !place.is_empty() {
                        place.push('.');
                    }
                    place += key;
                }
                Label::Unnamed => {}
            }
        }
        Problem {
            place,
            route: path.iter().map(|node| node.position).collect(),
            message: message.into(),
        }
    }

    /// Refuses this node with `rule`, unless the condition holds.
    pub(super) fn ensure(&self, holds: bool, rule: &str) -> Read<()> {
        if holds {
            Ok(())
        } else {
            Err(self.problem(rule))
        }
    }

    /// Passes on the result of reading a part. Where problems are collected, it notes the part's
    /// problem and gives `None`, so that the reading goes on without the part.
    fn recover<T>(&self, part: Read<T>) -> Read<Option<T>> {
        match (part, self.problems) {
            (Ok(part), _) => Ok(Some(part)),
            (Err(problem), None) => Err(problem),
            (Err(problem), Some(problems)) => {
                problems.borrow_mut().push(problem);
                Ok(None)
            }
        }
    }

    fn wrong_type(&self, wanted: &str) -> Problem {
        let found = match self.value {
            Value::Null => "null",
            Value::Bool(_) => "a boolean",
            Value::Integer(_) | Value::Float(_) => "a number",
            Value::String(_) => "a string",
            Value::List(_) => "a list",
            Value::Object(_) => "an object",
        };
        self.problem(format!("it must be {wanted}, not {found}"))
    }

    /// Makes the problem for this node's `key`, which is none of the `known` ones.
    fn unknown_key(&self, key: &Text, known: &[&str]) -> Problem {
        // In YAML, a stray comma or indent turns a piece of a hidden value into a key. So an
        // unknown key is quoted there only if it has a value and is nearly a known one.
        let may_be_stray = self.in_yaml && *self.value == Value::Null;
        if let Some(meant) = near_miss(&key.lossy(), known.iter().copied())
            && !may_be_stray
        {
            return self.misspelt_key(key, meant);
        }
        let advice = format!("the keys here are {}", known.join(", "));
        if self.in_yaml {
            self.problem(format!(
                "a key is unknown (an unquoted comma or a wrong indent can make one); {advice}"
            ))
        } else {
            self.problem(format!("unknown key {}; {advice}", quoted(key.as_bytes())))
        }
    }

    /// Makes the problem for a key that is nearly `meant`. It may quote the key, because a near
    /// miss gives no more away than the suggestion does.
    fn misspelt_key(&self, key: &Text, meant: &str) -> Problem {
        self.problem(format!(
            "unknown key {}. Did you mean \"{meant}\"?",
            quoted(key.as_bytes())
        ))
    }
}

// Objects and lists.
impl DocNode<'_> {
    /// Refuses any key but the `known` ones.
    pub(super) fn allow_keys(&self, known: &[&str]) -> Read<()> {
        for (key, node) in self.entries()? {
            if !known.contains(&&*key.lossy()) {
                self.recover::<()>(Err(node.unknown_key(key, known)))?;
            }
        }
        Ok(())
    }

    /// Refuses keys that the format has, but not in this place.
    pub(super) fn forbid(&self, keys: &[&'static str], why: &str) -> Read<()> {
        for key in keys {
            if let Some(node) = self.field(key) {
                return Err(node.problem(why));
            }
        }
        Ok(())
    }

    /// Finds the node under `key`. Gives `None` also where this node is not an object.
    pub(super) fn field(&self, key: &'static str) -> Option<DocNode<'_>> {
        let (_, node) = self
            .entries()
            .ok()?
            .find(|(name, _)| name.as_bytes() == key.as_bytes())?;
        Some(DocNode {
            label: Label::Key(key),
            ..node
        })
    }

    pub(super) fn has(&self, key: &'static str) -> bool {
        self.field(key).is_some()
    }

    /// Finds the node under `key`. If there is none, the problem points to a misspelling of it.
    pub(super) fn required(&self, key: &'static str) -> Read<DocNode<'_>> {
        let entries = self.entries()?;
        if let Some(node) = self.field(key) {
            return Ok(node);
        }
        for (name, node) in entries {
            if near_miss(&name.lossy(), [key]).is_some() {
                return Err(node.misspelt_key(name, key));
            }
        }
        Err(self.problem(format!("the key \"{key}\" is missing")))
    }

    /// Reads the node under `key`. Gives `None` if there is none, or if its problem was collected.
    pub(super) fn optional<T>(
        &self,
        key: &'static str,
        read: impl FnOnce(&DocNode<'_>) -> Read<T>,
    ) -> Read<Option<T>> {
        match self.field(key) {
            Some(node) => self.recover(read(&node)),
            None => Ok(None),
        }
    }

    /// Reads an optional key that is `true` or `false`.
    pub(super) fn flag_or(&self, key: &'static str, default: bool) -> Read<bool> {
        Ok(self.optional(key, |node| node.flag())?.unwrap_or(default))
    }

    /// Reads an optional key that names one of the `choices`.
    pub(super) fn choice_or<T: Copy>(
        &self,
        key: &'static str,
        choices: &[(&str, T)],
        default: T,
    ) -> Read<T> {
        let chosen = self.optional(key, |node| node.choice(choices))?;
        Ok(chosen.unwrap_or(default))
    }

    /// Lists an object's keys with their nodes. The place of a problem does not name these keys.
    pub(super) fn entries(&self) -> Read<impl Iterator<Item = (&Text, DocNode<'_>)>> {
        let fields = self
            .value
            .as_object()
            .ok_or_else(|| self.wrong_type("an object"))?;
        Ok(fields
            .iter()
            .enumerate()
            .map(|(position, (key, value))| (key, self.child(value, position, Label::Unnamed))))
    }

    pub(super) fn ensure_object(&self) -> Read<()> {
        self.entries().map(drop)
    }

    pub(super) fn ensure_list(&self) -> Read<()> {
        self.items().map(drop)
    }

    /// Reads each item of a list. An item whose problem was collected is left out.
    pub(super) fn list<T>(&self, mut read: impl FnMut(&DocNode<'_>) -> Read<T>) -> Read<Vec<T>> {
        let items = self.items()?;
        let mut list = Vec::with_capacity(items.len());
        for (position, item) in items.iter().enumerate() {
            let node = self.child(item, position, Label::Index);
            if let Some(item) = self.recover(read(&node))? {
                list.push(item);
            }
        }
        Ok(list)
    }

    /// Reads a list that was written with at least one item.
    pub(super) fn nonempty_list<T>(
        &self,
        read: impl FnMut(&DocNode<'_>) -> Read<T>,
    ) -> Read<Vec<T>> {
        let list = self.list(read)?;
        self.ensure(self.value.children().next().is_some(), "the list is empty")?;
        Ok(list)
    }

    fn items(&self) -> Read<&[Value]> {
        self.value
            .as_list()
            .ok_or_else(|| self.wrong_type("a list"))
    }

    fn child<'b>(&'b self, value: &'b Value, position: usize, label: Label<'b>) -> DocNode<'b> {
        DocNode {
            value,
            parent: Some(self),
            position,
            label,
            ..*self
        }
    }
}

// Scalars.
impl DocNode<'_> {
    /// Reads a string that can be an argument, a path or a name.
    pub(super) fn string(&self) -> Read<String> {
        let text = self
            .value
            .as_text()
            .ok_or_else(|| self.wrong_type("a string"))?;
        match text.as_str() {
            Some(text) if !text.contains('\0') => Ok(text.to_owned()),
            _ => Err(self.problem("it must hold no NUL and no half of a surrogate pair")),
        }
    }

    pub(super) fn flag(&self) -> Read<bool> {
        match self.value {
            Value::Bool(flag) => Ok(*flag),
            _ => Err(self.wrong_type("true or false")),
        }
    }

    pub(super) fn number(&self) -> Read<f64> {
        match self.value.as_f64() {
            Some(number) if number.is_finite() => Ok(number),
            _ => Err(self.wrong_type("a number")),
        }
    }

    pub(super) fn integer(&self, range: RangeInclusive<i64>) -> Read<i64> {
        match self.value {
            Value::Integer(Integer::Small(integer)) if range.contains(integer) => Ok(*integer),
            _ => Err(self.problem(format!(
                "it must be a whole number from {} to {}",
                range.start(),
                range.end()
            ))),
        }
    }

    pub(super) fn seconds(&self, limit: u32) -> Read<Duration> {
        let seconds = self.number()?;
        let rule = format!("it must be above 0 and at most the limit of {limit} seconds");
        self.ensure(seconds > 0.0 && seconds <= f64::from(limit), &rule)?;
        Ok(Duration::from_secs_f64(seconds))
    }

    /// Reads a string that names one of the `choices`, and gives the value that goes with it.
    pub(super) fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Read<T> {
        let text = self.value.as_str().unwrap_or_default();
        if let Some((_, choice)) = choices.iter().find(|(name, _)| *name == text) {
            return Ok(*choice);
        }
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        let mut message = format!("it must be one of {}", names.join(", "));
        if let Some(meant) = near_miss(text, names) {
            message += &format!(". Did you mean \"{meant}\"?");
        }
        Err(self.problem(message))
    }
}

/// Finds the known name that `word` is most likely a misspelling or a part of.
fn near_miss<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let start = word.get(..word.len().min(64))?;
    let word = start.trim().to_ascii_lowercase();
    let is_near = |&(distance, name): &(usize, &str)| {
        let allowed_edits = (name.len() / 4).clamp(1, 3);
        distance <= allowed_edits || (word.len() >= 5 && name.contains(&word))
    };
    let (_, nearest) = known
        .into_iter()
        .map(|name| (strsim::damerau_levenshtein(&word, name), name))
        .filter(is_near)
        .min()?;
    Some(nearest)
}
