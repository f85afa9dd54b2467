//! Blinds a judge, and checks all that it says.
//!
//! A judge grades the candidate's output among outputs whose worth is known: one good output, and
//! controls that are bad in one dimension each. It is believed only if it gets those right. The key
//! to a bundle's labels never leaves this folder, which does no I/O.
//!
//! | file | its job |
//! |---|---|
//! | `bundle` | shuffles and labels the outputs |
//! | `brief` | makes the request to the judge |
//! | `weigh` | checks a response, by the three steps below |
//! | `transcript` | finds the judge's one message in what the provider sent |
//! | `ruling` | reads the grades from that message |
//! | `calibration` | checks the grades of the known outputs |
//! | `grades` | defines what can come of a response |

mod brief;
mod bundle;
mod calibration;
mod grades;
mod ruling;
mod transcript;
mod weigh;

pub use self::bundle::Bundle;
pub use self::grades::{Block, Grade, Objection};

#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
