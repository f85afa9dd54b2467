//! Draws scenarios from a service's OpenAPI description.
//!
//! | file | its job |
//! |---|---|
//! | `description.rs` | reads the description into operations |
//! | `schemas.rs` | rewrites its schemas into ones that the generator can draw from |
//! | `links.rs` | works out which operation gives the IDs and tokens that another needs |
//! | `drawing.rs` | puts a scenario together |

mod description;
mod drawing;
mod links;
mod schemas;

pub use self::description::Api;

#[cfg(test)]
mod tests;
