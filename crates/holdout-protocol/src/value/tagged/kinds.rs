//! The kinds of tag that exist, and the words that say what is wrong with a broken one.

/// The rule that a tag of an unknown kind breaks.
pub(super) const UNKNOWN_KIND: &str = "$holdout must be bigint, bytes, datetime, tuple, set, map, \
                                       or another kind that docs/values.md lists";

/// The name of each kind, with the rule for its `value`.
pub(super) const KINDS: &[(&str, &str)] = &[
    ("bigint", "a bigint needs a value of decimal digits"),
    (
        "float",
        "a float needs the value \"nan\", \"inf\" or \"-inf\"",
    ),
    ("undefined", "undefined takes no value"),
    ("bytes", "bytes need a value in padded base64"),
    ("date", "a date needs a value such as \"2024-02-29\""),
    (
        "datetime",
        "a datetime needs a value such as \"2024-02-29T12:00:00Z\"",
    ),
    (
        "duration",
        "a duration needs a value such as \"P1DT2H3.5S\", with no years or months",
    ),
    ("decimal", "a decimal needs a string such as \"1.10\""),
    ("tuple", "a tuple needs a list as its value"),
    ("set", "a set needs a list as its value"),
    ("map", "a map needs a list of [key, value] pairs"),
    ("new", "new needs a value of the form {export, args}"),
    ("object", "object needs an object as its value"),
    ("tool", "a tool needs its name as its value"),
    (
        "time",
        "a time needs a value such as \"12:00:00.5\", to the microsecond",
    ),
    ("fraction", "a fraction needs a value such as \"-1/3\""),
    (
        "uuid",
        "a uuid needs a value of 32 hexadecimal digits, in the usual five groups",
    ),
    ("path", "a path needs a string as its value"),
    ("url", "a url needs a string as its value"),
    (
        "complex",
        "a complex number needs a list of its real and its imaginary part",
    ),
    (
        "range",
        "a range needs a list of its start, stop and step, which is not 0",
    ),
    (
        "regexp",
        "a regexp needs a value of the form {source, flags}",
    ),
    (
        "typed_array",
        "a typed array needs a value of the form {type, items}",
    ),
    ("hole", "a hole takes no value"),
    (
        "enum",
        "an enum needs a value of the form {class, name, value}",
    ),
    (
        "instance",
        "an instance needs a value with its class, and any of contents, fields, properties, \
         views and opaque",
    ),
    (
        "stream",
        "a stream needs a value of the form {contents, position}",
    ),
    (
        "printed",
        "printed needs a value with stdout, stderr or both",
    ),
    ("cycle", "a cycle needs a number of levels as its value"),
    ("cut", "a cut needs a class's name as its value"),
    ("threw", "threw needs a class's name as its value"),
    ("unseen", "unseen needs a reason as its value"),
    // The plan's reader turns each valid secret into a plain string first, so a `secret` tag that
    // is still there is a broken one.
    (
        "secret",
        "a secret needs a string of 4 to 4,096 bytes as its value",
    ),
];
