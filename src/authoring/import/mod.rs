//! Makes cases of the rows of a table, and groups of a `node-json-rpc-v1` plan.
//!
//! Where a row could be read in two ways, it is refused with the flag that would decide, because a
//! wrong guess would become a wrong expectation. This folder works on text and values in memory: it
//! opens no file and runs nothing.
//!
//! | file | its job |
//! |---|---|
//! | `mapping.rs` | [`Mapping`], which says which field of a row is what |
//! | `table.rs` | [`Table`], a file's data whatever its format was |
//! | `data_file.rs` | parses JSON, JSON Lines and YAML |
//! | `sheet.rs` | splits CSV and TSV into cells |
//! | `columns.rs` | makes a table of those cells |
//! | `cells.rs` | decides whether a column holds text or JSON |
//! | `rows.rs` | finds a table's rows, also where they are nested |
//! | `fields.rs` | looks up a field in a row and its parents |
//! | `cases.rs` | makes a case of each row |
//! | `json_rpc.rs` | converts the cases of a `node-json-rpc-v1` plan |

mod cases;
mod cells;
mod columns;
mod data_file;
mod fields;
mod json_rpc;
mod mapping;
mod rows;
mod sheet;
mod table;

pub(crate) use self::cases::SpreadKeys;
pub(crate) use self::data_file::{parse_table, read_table};
pub(crate) use self::json_rpc::{is_json_rpc_plan, json_rpc_cases};
pub(crate) use self::mapping::Mapping;
pub(crate) use self::sheet::Sheet;
pub(crate) use self::table::Table;
