//! Makes one verdict from the records of a run's shards.
//!
//! Shards only ask the candidate its cases. All that a whole run does after that is done here,
//! which is why the report is the same. This folder reads the shards' files and the checkout, and
//! may use the judge. It uses the engine only to shrink failures and to run them on the base.
//!
//! | file | its job |
//! |---|---|
//! | `merge.rs` | lists the steps of a merge, in order |
//! | `records.rs` | opens and checks the shards' records, and enters their events |

mod merge;
mod records;
