//! Holds the steps that follow the candidate's cases. A shard leaves all of them to the merge.
//!
//! These steps may use the engine, the judge and the expected values. Only the judge can affect the
//! verdict; the others help a reader to understand it.
//!
//! | file | its job |
//! |---|---|
//! | `shrink.rs` | cuts failing generated cases down to small counterexamples |
//! | `judging.rs` | puts the candidate's outputs to the judge |
//! | `relevance_note.rs` | warns when a green says little about the change |
//! | `base_comparison.rs` | asks the base the cases that the candidate did not pass |

mod base_comparison;
mod judging;
mod relevance_note;
mod shrink;
