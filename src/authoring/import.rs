//! Makes cases of the rows of a table, and groups of a `node-json-rpc-v1` plan.

use std::collections::BTreeMap;

use crate::plan::Protocol;
use crate::text::quoted;
use crate::value::{self, Value, repeated_key};

/// Which field of a row is what. A field is a key, or a JSON Pointer into the row.
#[derive(Default)]
pub(crate) struct Mapping {
    /// Where the rows are, if not at the top or in the only list of objects there.
    pub(crate) rows: Option<String>,
    /// Each is `FIELD`, or `FIELD=JSON` with a value for rows that lack it.
    pub(crate) args: Vec<String>,
    pub(crate) expected: String,
    /// A row that has this field must throw.
    pub(crate) throws: Option<String>,
    pub(crate) name: Option<String>,
    /// A row in which this field is true is left out.
    pub(crate) skip_if: Option<String>,
}

impl Mapping {
    /// Also gives the number of rows that were left out. The error says what is wrong, and in which row.
    pub(crate) fn cases(&self, table: &Value) -> Result<(Vec<Value>, usize), String> {
        let rows = self.rows(table)?;
        let mut cases = Vec::new();
        for (index, row) in rows.iter().enumerate() {
            cases.extend(self.case(row).map_err(|why| format!("row {} {why}", index + 1))?);
        }
        let skipped = rows.len() - cases.len();
        Ok((cases, skipped))
    }

    /// An optional field that no row has is taken for a slip, since it would go unnoticed.
    pub(crate) fn unused_field(&self, tables: &[Value]) -> Option<&str> {
        let rows = || tables.iter().flat_map(|table| self.rows(table).unwrap_or_default());
        let defaulted = self.args.iter().filter_map(|spec| Some(spec.split_once('=')?.0));
        let mut optional =
            [&self.throws, &self.name, &self.skip_if].into_iter().filter_map(Option::as_deref).chain(defaulted);
        optional.find(|name| rows().all(|row| matches!(field(row, name), Ok(None))))
    }

    fn rows<'a>(&self, table: &'a Value) -> Result<&'a [Value], String> {
        let is_rows = |list: &&[Value]| list.first().is_some_and(|row| row.as_object().is_some());
        let lists: Vec<_> = table.children().filter_map(Value::as_list).filter(is_rows).collect();
        match (&self.rows, table.as_list(), &lists[..]) {
            _ if repeated_key(table.as_object().unwrap_or_default()).is_some() => {
                Err("it repeats a key at its top".to_owned())
            }
            (Some(place), ..) => {
                field(table, place)?.and_then(Value::as_list).ok_or(format!("it has no list at {}", quoted(place)))
            }
            (_, Some(rows), _) | (.., &[rows]) => Ok(rows),
            _ => Err("it is not a list of rows; say where they are with --rows".to_owned()),
        }
    }

    fn case(&self, row: &Value) -> Result<Option<Value>, String> {
        let marked =
            |name: &Option<String>| Ok::<_, String>(name.as_ref().map(|name| field(row, name)).transpose()?.flatten());
        match marked(&self.skip_if)? {
            None | Some(Value::Null | Value::Bool(false)) => {}
            Some(Value::Bool(true)) => return Ok(None),
            Some(_) => return Err("has neither true nor false in the field of --skip-if".to_owned()),
        }
        if row.holds(&|part| repeated_key(part.as_object().unwrap_or_default()).is_some()) {
            return Err("repeats a key".to_owned());
        }
        let is_unread = |key: &&str| {
            row.get(key).is_some() && self.throws.as_deref() != Some(key) && self.name.as_deref() != Some(key)
        };
        if let Some(key) = ["export", "kwargs", "throws"].into_iter().find(is_unread).filter(|_| self.args.is_empty()) {
            return Err(format!(
                "has the field {key}, which would be lost; a row that is a case can go in the plan as it is"
            ));
        }
        let needed = |name: &str| field(row, name)?.cloned().ok_or_else(|| format!("has no field {}", quoted(name)));
        let argument = |spec: &String| match spec.split_once('=') {
            Some((name, default)) => {
                let default = value::parse(default.as_bytes(), 16)
                    .map_err(|_| format!("cannot have {}: it is not JSON", quoted(default)))?;
                Ok(field(row, name)?.cloned().unwrap_or(default))
            }
            None => needed(spec),
        };
        let args = match &self.args[..] {
            [] => Some(needed("args")?)
                .filter(|args| args.as_list().is_some())
                .ok_or("has args that are not a list; name the fields with --args")?,
            fields => fields.iter().map(argument).collect::<Result<_, _>>()?,
        };
        let expectation = match marked(&self.throws)? {
            None | Some(Value::Null | Value::Bool(false)) => ("expected", needed(&self.expected)?),
            Some(mark) if [r#""""#, "0", r#""false""#].contains(&mark.to_json().as_str()) => {
                return Err(format!(
                    "has {} in the field of --throws; write null or false for no throw",
                    mark.to_json()
                ));
            }
            Some(_) => ("throws", Value::object([])),
        };
        let name =
            marked(&self.name)?.map(|name| name.as_text().map_or(name.to_json(), |text| text.lossy().into_owned()));
        let name = name
            .filter(|name| !name.is_empty())
            .map(|name| ("name", name.replace('\0', "").chars().take(200).collect::<String>().into()));
        Ok(Some(Value::object(name.into_iter().chain([("args", args), expectation]))))
    }
}

/// A key in another case is an error: read as absent, it would change what an optional field means.
fn field<'a>(row: &'a Value, name: &str) -> Result<Option<&'a Value>, String> {
    let segments = name.strip_prefix('/').map_or(vec![name.to_owned()], |pointer| {
        pointer.split('/').map(|one| one.replace("~1", "/").replace("~0", "~")).collect()
    });
    let mut part = row;
    for segment in segments {
        let mut keys = part.as_object().unwrap_or_default().iter().map(|(key, _)| key.lossy());
        part = match part.get(&segment).or_else(|| part.as_list()?.get(segment.parse::<usize>().ok()?)) {
            Some(inner) => inner,
            None if let Some(other) = keys.find(|key| key.trim().eq_ignore_ascii_case(&segment)) => {
                return Err(format!("has the field {} where {} is meant", quoted(&*other), quoted(segment)));
            }
            None => return Ok(None),
        };
    }
    Ok(Some(part))
}

pub(crate) fn is_json_rpc_plan(table: &Value) -> bool {
    table.get("protocol").and_then(Value::as_str) == Some(Protocol::JsonRpc.name())
}

/// The cases of each module, of a plan that has been read and found valid.
pub(crate) fn json_rpc_cases(plan: &Value) -> BTreeMap<&str, Vec<Value>> {
    let mut modules = BTreeMap::<_, Vec<_>>::new();
    for case in plan.get("cases").into_iter().flat_map(Value::children) {
        // That protocol reads every number as a double, and has no tags.
        let fields = ["export", "args", "expected"].map(|key| (key, case.get(key).map_or(Value::Null, as_node_reads)));
        modules
            .entry(case.get("module").and_then(Value::as_str).unwrap_or_default())
            .or_default()
            .push(Value::object(fields));
    }
    modules
}

fn as_node_reads(value: &Value) -> Value {
    match value {
        Value::Integer(integer) if !integer.fits_double() => Value::Float(integer.to_f64()),
        Value::List(items) => items.iter().map(as_node_reads).collect(),
        Value::Object(fields) => {
            let object = Value::Object(fields.iter().map(|(key, item)| (key.clone(), as_node_reads(item))).collect());
            if object.get(value::tagged::KEY).is_some() { value::tagged::tag("object", object) } else { object }
        }
        _ => value.clone(),
    }
}
