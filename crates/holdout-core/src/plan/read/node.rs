//! A place in a plan, with the readers that turn what stands there into a typed value or a [`Problem`].

use std::cell::RefCell;
use std::fmt::Write as _;
use std::ops::RangeInclusive;
use std::time::Duration;

use holdout_protocol::text::quoted;
use holdout_protocol::value::{Integer, Secrets, Text, Value};

use crate::plan::Protocol;
use crate::plan::syntax::{Document, Problem};

pub(crate) type Read<T> = Result<T, Problem>;

#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub value: &'a Value,
    parent: Option<&'a Node<'a>>,
    position: usize,
    label: Label<'a>,
    in_yaml: bool,
    pub secrets: &'a Secrets,
    /// For `plan check`: a problem that need not stop the reading goes here.
    problems: Option<&'a RefCell<Vec<Problem>>>,
}

#[derive(Clone, Copy)]
enum Label<'a> {
    Index,
    Key(&'a str),
    /// A key that the plan's author chose, which may be part of a hidden case.
    Unnamed,
}

impl<'a> Node<'a> {
    pub fn root(document: &'a Document) -> Self {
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

    pub fn collecting(self, problems: &'a RefCell<Vec<Problem>>) -> Self {
        Self {
            problems: Some(problems),
            ..self
        }
    }

    /// Where problems are collected, notes this one and goes on without the part.
    pub fn spare<T>(&self, part: Read<T>) -> Read<Option<T>> {
        match (part, self.problems) {
            (Err(problem), Some(problems)) => {
                problems.borrow_mut().push(problem);
                Ok(None)
            }
            (part, _) => part.map(Some),
        }
    }

    pub fn protocol(self) -> Read<(Self, Protocol)> {
        let protocols =
            [Protocol::HoldoutV1, Protocol::JsonRpc].map(|protocol| (protocol.name(), protocol));
        let protocol = self.required("protocol")?.choice(&protocols)?;
        Ok((self, protocol))
    }

    pub fn problem(&self, message: impl Into<String>) -> Problem {
        let mut chain: Vec<_> = std::iter::successors(Some(self), |node| node.parent).collect();
        chain.pop();
        chain.reverse();
        let mut place = String::new();
        for node in &chain {
            let _ = match node.label {
                Label::Index => write!(place, "[{}]", node.position),
                Label::Key(key) => {
                    write!(place, "{}{key}", if place.is_empty() { "" } else { "." })
                }
                Label::Unnamed => Ok(()),
            };
        }
        Problem {
            place,
            route: chain.iter().map(|node| node.position).collect(),
            message: message.into(),
        }
    }

    pub fn ensure(&self, holds: bool, rule: &str) -> Read<()> {
        if holds {
            Ok(())
        } else {
            Err(self.problem(rule))
        }
    }

    /// Refuses any key but these.
    pub fn keys(&self, known: &[&str]) -> Read<()> {
        let mut unknown = self
            .entries()?
            .filter(|(key, _)| !known.contains(&&*key.lossy()));
        unknown.try_for_each(|(key, node)| self.spare(self.unknown(key, &node, known)).map(drop))
    }

    fn unknown(&self, key: &Text, node: &Node<'_>, known: &[&str]) -> Read<()> {
        let advice = match near_miss(&key.lossy(), known.iter().copied()) {
            Some(meant) if *node.value != Value::Null || !self.in_yaml => {
                return Err(node.misspelt(key, meant));
            }
            _ => format!("the keys here are {}", known.join(", ")),
        };
        Err(node.problem(match self.in_yaml {
            // A stray comma or indent turns a piece of a hidden value into a key.
            true => format!(
                "a key is unknown (an unquoted comma or a wrong indent can make one); {advice}"
            ),
            false => format!("unknown key {}; {advice}", quoted(key.as_bytes())),
        }))
    }

    /// A near miss gives no more away than the suggestion does.
    fn misspelt(&self, key: &Text, meant: &str) -> Problem {
        self.problem(format!(
            "unknown key {}. Did you mean \"{meant}\"?",
            quoted(key.as_bytes())
        ))
    }

    /// Refuses a key that is known, but not in this place.
    pub fn forbid(&self, key: &'static str, why: &str) -> Read<()> {
        self.field(key)
            .map_or(Ok(()), |node| Err(node.problem(why)))
    }

    pub fn field(&self, key: &'static str) -> Option<Node<'_>> {
        let (_, node) = self
            .entries()
            .ok()?
            .find(|(name, _)| name.as_bytes() == key.as_bytes())?;
        Some(Node {
            label: Label::Key(key),
            ..node
        })
    }

    pub fn required(&self, key: &'static str) -> Read<Node<'_>> {
        let mut entries = self.entries()?;
        self.field(key).ok_or_else(|| {
            match entries.find(|(name, _)| near_miss(&name.lossy(), [key]).is_some()) {
                Some((name, node)) => node.misspelt(name, key),
                None => self.problem(format!("the key \"{key}\" is missing")),
            }
        })
    }

    pub fn optional<T>(
        &self,
        key: &'static str,
        read: impl FnOnce(&Node<'_>) -> Read<T>,
    ) -> Read<Option<T>> {
        self.field(key)
            .map_or(Ok(None), |node| self.spare(read(&node)))
    }

    pub fn entries(&self) -> Read<impl Iterator<Item = (&Text, Node<'_>)>> {
        let fields = self
            .value
            .as_object()
            .ok_or_else(|| self.mismatch("an object"))?;
        Ok(fields
            .iter()
            .enumerate()
            .map(|(position, (key, value))| (key, self.child(value, position, Label::Unnamed))))
    }

    pub fn list<T>(&self, mut read: impl FnMut(&Node<'_>) -> Read<T>) -> Read<Vec<T>> {
        let items = self
            .value
            .as_list()
            .ok_or_else(|| self.mismatch("a list"))?;
        let mut list = Vec::with_capacity(items.len());
        for (position, item) in items.iter().enumerate() {
            list.extend(self.spare(read(&self.child(item, position, Label::Index)))?);
        }
        Ok(list)
    }

    pub fn filled_list<T>(&self, read: impl FnMut(&Node<'_>) -> Read<T>) -> Read<Vec<T>> {
        let list = self.list(read)?;
        self.ensure(self.value.children().next().is_some(), "the list is empty")
            .map(|()| list)
    }

    /// A string that can be an argument, a path or a name.
    pub fn string(&self) -> Read<String> {
        let text = self
            .value
            .as_text()
            .ok_or_else(|| self.mismatch("a string"))?;
        let text = text.as_str().filter(|text| !text.contains('\0'));
        text.map(str::to_owned)
            .ok_or_else(|| self.problem("it must hold no NUL and no half of a surrogate pair"))
    }

    pub fn flag(&self) -> Read<bool> {
        if let Value::Bool(flag) = self.value {
            Ok(*flag)
        } else {
            Err(self.mismatch("true or false"))
        }
    }

    pub fn number(&self) -> Read<f64> {
        self.value
            .as_f64()
            .filter(|number| number.is_finite())
            .ok_or_else(|| self.mismatch("a number"))
    }

    pub fn integer(&self, range: RangeInclusive<i64>) -> Read<i64> {
        match self.value {
            Value::Integer(Integer::Small(integer)) if range.contains(integer) => Ok(*integer),
            _ => Err(self.problem(format!(
                "it must be a whole number from {} to {}",
                range.start(),
                range.end()
            ))),
        }
    }

    pub fn seconds(&self, limit: u32) -> Read<Duration> {
        let seconds = self.number()?;
        let rule = format!("it must be above 0 and at most the limit of {limit} seconds");
        self.ensure(seconds > 0.0 && seconds <= f64::from(limit), &rule)
            .map(|()| Duration::from_secs_f64(seconds))
    }

    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Read<T> {
        let text = self.value.as_str().unwrap_or_default();
        let names = || choices.iter().map(|(name, _)| *name);
        choices
            .iter()
            .find(|(name, _)| *name == text)
            .map(|(_, choice)| *choice)
            .ok_or_else(|| {
                let hint = near_miss(text, names())
                    .map(|meant| format!(". Did you mean \"{meant}\"?"))
                    .unwrap_or_default();
                self.problem(format!(
                    "it must be one of {}{hint}",
                    names().collect::<Vec<_>>().join(", ")
                ))
            })
    }

    fn mismatch(&self, wanted: &str) -> Problem {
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

    fn child<'b>(&'b self, value: &'b Value, position: usize, label: Label<'b>) -> Node<'b> {
        Node {
            value,
            parent: Some(self),
            position,
            label,
            ..*self
        }
    }
}

fn near_miss<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.get(..word.len().min(64))?.trim().to_ascii_lowercase();
    let distances = known
        .into_iter()
        .map(|name| (strsim::damerau_levenshtein(&word, name), name));
    let is_near = |&(distance, name): &(usize, &str)| {
        distance <= (name.len() / 4).clamp(1, 3) || (word.len() >= 5 && name.contains(&word))
    };
    distances.filter(is_near).min().map(|(_, name)| name)
}

/// Whether a path stays inside the folder that it is relative to, and has one spelling.
pub(crate) fn is_plain_path(path: &str) -> bool {
    path.split('/')
        .all(|segment| !matches!(segment, "" | "." | ".."))
}
