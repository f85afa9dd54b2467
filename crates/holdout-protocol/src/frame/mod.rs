//! The wire format between the host and a container. A frame is one line: a request, or its reply.
//!
//! The candidate may have written any byte that is read here, so whatever does not have exactly the
//! right form is refused. This folder only converts: `holdout-sandbox` does the sending and
//! receiving.
//!
//! | file | its job |
//! |---|---|
//! | [`envelope`] | checks that a reply belongs to its question, and takes its body out |
//! | [`body`] | writes the JSON of a request, and reads the JSON of an answer |

pub mod body;
pub mod envelope;

#[cfg(test)]
mod tests;
