//! The form of a judge's answer: its schema, and a reader that takes nothing else.

use holdout_protocol::judge::JudgeSetup;
use holdout_protocol::value;
use holdout_protocol::value::Value;

use super::bundle::{Bundle, Output};
use super::{Block, Grade, ensure};

const GRADES: [(&str, Grade); 3] = [
    ("pass", Grade::Pass),
    ("borderline", Grade::Borderline),
    ("fail", Grade::Fail),
];

/// What the judge says of one output in one dimension.
pub(super) struct Mark {
    pub(super) grade: Grade,
    /// 0 is the best.
    pub(super) rank: usize,
    pub(super) quote: String,
    pub(super) reason: String,
}

/// It keeps to the keywords that strict structured output has everywhere.
pub(super) fn schema(bundle: &Bundle<'_>, id: &str) -> Value {
    let string = || Value::object([("type", "string".into())]);
    let one_of = |words: Vec<&str>| {
        Value::object([
            ("type", "string".into()),
            ("enum", words.into_iter().map(Value::from).collect()),
        ])
    };
    let object = |fields: Vec<(&str, Value)>| {
        Value::object([
            ("type", "object".into()),
            (
                "required",
                fields.iter().map(|(name, _)| Value::from(*name)).collect(),
            ),
            ("properties", Value::object(fields)),
            ("additionalProperties", Value::Bool(false)),
        ])
    };
    let labels: Vec<_> = bundle
        .outputs
        .iter()
        .map(|output| output.label.as_str())
        .collect();
    let grade = one_of(GRADES.map(|(name, _)| name).into());
    let mark = object(vec![
        ("reason", string()),
        ("grade", grade),
        ("quote", string()),
    ]);
    let count = Value::from(labels.len() as i64);
    let ranking = [
        ("type", "array".into()),
        ("items", one_of(labels.clone())),
        ("minItems", count.clone()),
        ("maxItems", count),
    ];
    let grades = object(labels.iter().map(|label| (*label, mark.clone())).collect());
    let dimension = object(vec![
        ("grades", grades),
        ("ranking", Value::object(ranking)),
    ]);
    let dimensions = bundle
        .judge
        .dimensions
        .iter()
        .map(|(name, _)| (name.as_str(), dimension.clone()));
    object(vec![
        ("id", one_of(vec![id])),
        ("dimensions", object(dimensions.collect())),
    ])
}

/// For each dimension, a mark for each of the bundle's outputs in their order.
pub(super) fn read(
    bundle: &Bundle<'_>,
    setup: &JudgeSetup,
    message: &str,
) -> Result<Vec<Vec<Mark>>, Block> {
    let answer = value::parse(message.as_bytes(), 8).map_err(|_| Block::Malformed)?;
    let [id, dimensions] = exactly(&answer, ["id", "dimensions"])?;
    ensure(id.as_str() == Some(&bundle.id(setup)), Block::Replayed)?;
    let names = bundle
        .judge
        .dimensions
        .iter()
        .map(|(name, _)| name.as_str());
    let read_dimension = |dimension| {
        let [grades, ranking] = exactly(dimension, ["grades", "ranking"])?;
        let labels = bundle.outputs.iter().map(|output| output.label.as_str());
        let grades = fields(grades, labels).ok_or(Block::WrongLabels)?;
        let ranking = ranking
            .as_list()
            .filter(|ranking| ranking.len() == grades.len())
            .ok_or(Block::WrongLabels)?;
        bundle
            .outputs
            .iter()
            .zip(grades)
            .map(|(output, graded)| mark(output, graded, ranking))
            .collect()
    };
    fields(dimensions, names)
        .ok_or(Block::Malformed)?
        .into_iter()
        .map(read_dimension)
        .collect()
}

fn mark(output: &Output, graded: &Value, ranking: &[Value]) -> Result<Mark, Block> {
    let [Some(grade), Some(quote), Some(reason)] =
        exactly(graded, ["grade", "quote", "reason"])?.map(Value::as_str)
    else {
        return Err(Block::Malformed);
    };
    let (_, grade) = GRADES
        .into_iter()
        .find(|(name, _)| *name == grade)
        .ok_or(Block::Malformed)?;
    let rank = ranking
        .iter()
        .position(|label| label.as_str() == Some(&output.label))
        .ok_or(Block::WrongLabels)?;
    let needs_none = grade == Grade::Pass || output.text.trim().is_empty();
    ensure(
        output.text.contains(quote) && (needs_none || !quote.trim().is_empty()),
        Block::WrongQuote,
    )?;
    Ok(Mark {
        grade,
        rank,
        quote: quote.to_owned(),
        reason: reason.to_owned(),
    })
}

fn exactly<'a, const N: usize>(
    object: &'a Value,
    keys: [&str; N],
) -> Result<[&'a Value; N], Block> {
    fields(object, keys.into_iter())
        .and_then(|fields| fields.try_into().ok())
        .ok_or(Block::Malformed)
}

/// `None` unless the object has these keys and no other.
fn fields<'a, 'k>(
    object: &'a Value,
    keys: impl Iterator<Item = &'k str>,
) -> Option<Vec<&'a Value>> {
    let found: Vec<_> = keys.map(|key| object.get(key)).collect::<Option<_>>()?;
    (found.len() == object.as_object()?.len()).then_some(found)
}
