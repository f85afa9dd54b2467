//! Reads the grades from a judge's answer, and takes nothing but the form that `brief` asked for.

use holdout_protocol::judge::JudgeSetup;
use holdout_protocol::value;
use holdout_protocol::value::Value;

use super::bundle::{Bundle, Output};
use super::grades::{Block, Grade};

/// Each grade, with the word that a judge uses for it.
pub(super) const GRADES: [(&str, Grade); 3] = [
    ("pass", Grade::Pass),
    ("borderline", Grade::Borderline),
    ("fail", Grade::Fail),
];

const DEPTH: usize = 8;

/// What the judge says of one output in one dimension.
pub(super) struct Mark {
    pub(super) grade: Grade,
    /// The output's place in the judge's ranking, where 0 is the best.
    pub(super) rank: usize,
    pub(super) quote: String,
    pub(super) reason: String,
}

/// Reads an answer. Gives, for each dimension, a mark for each of the bundle's outputs in order.
pub(super) fn read(
    bundle: &Bundle<'_>,
    setup: &JudgeSetup,
    message: &str,
) -> Result<Vec<Vec<Mark>>, Block> {
    let answer = value::parse(message.as_bytes(), DEPTH).map_err(|_| Block::Malformed)?;
    let [id, dimensions] = fixed_fields(&answer, ["id", "dimensions"])?;
    if id.as_str() != Some(&bundle.id(setup)) {
        return Err(Block::Replayed);
    }
    let dimensions = exact_fields(dimensions, bundle.dimension_names()).ok_or(Block::Malformed)?;
    dimensions
        .into_iter()
        .map(|dimension| read_dimension(bundle, dimension))
        .collect()
}

fn read_dimension(bundle: &Bundle<'_>, dimension: &Value) -> Result<Vec<Mark>, Block> {
    let [grades, ranking] = fixed_fields(dimension, ["grades", "ranking"])?;
    let grades = exact_fields(grades, bundle.labels()).ok_or(Block::WrongLabels)?;
    let ranking = ranking.as_list().ok_or(Block::WrongLabels)?;
    if ranking.len() != grades.len() {
        return Err(Block::WrongLabels);
    }
    let mut marks = Vec::new();
    for (output, graded) in bundle.outputs.iter().zip(grades) {
        marks.push(read_mark(output, graded, ranking)?);
    }
    Ok(marks)
}

/// Reads the mark of one output. A quote must be in that output, and any grade but a pass needs a
/// quote unless the output is blank.
fn read_mark(output: &Output, graded: &Value, ranking: &[Value]) -> Result<Mark, Block> {
    let fields = fixed_fields(graded, ["grade", "quote", "reason"])?;
    let [Some(word), Some(quote), Some(reason)] = fields.map(Value::as_str) else {
        return Err(Block::Malformed);
    };
    let Some((_, grade)) = GRADES.into_iter().find(|&(name, _)| name == word) else {
        return Err(Block::Malformed);
    };
    let rank = ranking
        .iter()
        .position(|label| label.as_str() == Some(&output.label))
        .ok_or(Block::WrongLabels)?;
    let needs_quote = grade != Grade::Pass && !output.text.trim().is_empty();
    if !output.text.contains(quote) || (needs_quote && quote.trim().is_empty()) {
        return Err(Block::WrongQuote);
    }
    Ok(Mark {
        grade,
        rank,
        quote: quote.to_owned(),
        reason: reason.to_owned(),
    })
}

/// Gives the values of an object whose keys the schema fixes, and refuses any other object.
fn fixed_fields<'a, const N: usize>(
    object: &'a Value,
    keys: [&str; N],
) -> Result<[&'a Value; N], Block> {
    let values = exact_fields(object, keys.into_iter()).ok_or(Block::Malformed)?;
    values.try_into().map_err(|_| Block::Malformed)
}

/// Gives the values of these keys, in their order, if the object has these keys and no other.
fn exact_fields<'a, 'k>(
    object: &'a Value,
    keys: impl Iterator<Item = &'k str>,
) -> Option<Vec<&'a Value>> {
    let values: Vec<_> = keys.map(|key| object.get(key)).collect::<Option<_>>()?;
    if values.len() != object.as_object()?.len() {
        return None;
    }
    Some(values)
}
