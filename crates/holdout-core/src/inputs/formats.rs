//! The `format`s of JSON Schema that the generator knows, each as a regular expression to draw
//! from. The validator refuses what these wrongly allow, such as the 31st of April.

use super::pattern::Pattern;

const DATE: &str = "(19|20)[0-9]{2}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])";
const TIME: &str =
    r"([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\.[0-9]{3})?(Z|[+-](0[0-9]|1[0-2]):[03]0)";
const HOST: &str = r"([a-z][a-z0-9]{0,7}\.){0,2}example\.(com|org)";
/// The port, path, query and fragment of a URI.
const AFTER_HOST: &str =
    r"(:[1-9][0-9]{1,3})?(/[a-zA-Z0-9._~-]*){0,3}(\?[a-z]+=(%20|[a-z0-9])*)?(#[a-z]*)?";
const IPV4: &str = r"((0|255|[1-9][0-9]?|1[0-9]{2}|2[0-4][0-9])\.){3}(0|255|[1-9][0-9]?|1[0-9]{2})";
const UUID: &str = "[0-9a-f]{8}-[0-9a-f]{4}-[1-5][0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}";

/// Gives the pattern of the format that has this name, if the generator knows it.
pub(super) fn pattern_of(name: &str) -> Option<Pattern> {
    let pattern = match name {
        "date" => DATE.to_owned(),
        "time" => TIME.to_owned(),
        "date-time" => format!("{DATE}T{TIME}"),
        "hostname" => HOST.to_owned(),
        "email" => format!("[a-z0-9]+([.+_-][a-zA-Z0-9]+)?@{HOST}"),
        "uri" => format!("https?://{HOST}{AFTER_HOST}"),
        "ipv4" => IPV4.to_owned(),
        "uuid" => UUID.to_owned(),
        _ => return None,
    };
    Pattern::parse(&format!("^{pattern}$")).ok()
}
