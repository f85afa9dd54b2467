//! Writes a request as a `curl` command, so that a reader can send it to their own service.

use std::fmt::Write as _;

use super::transcript::SentRequest;
use crate::text::{defuse, shell_word};

impl SentRequest {
    /// Gives the command on one line. It may hold what a service sent, but only inside quotes.
    pub fn as_curl(&self) -> String {
        let host = self.message.values_of("host").next().unwrap_or("localhost");
        let body = &self.message.body;
        let mut command = match self.method.as_str() {
            "GET" if body.is_empty() => "curl -i".to_owned(),
            "HEAD" => "curl -I".to_owned(),
            method => format!("curl -i -X {}", shell_word(method)),
        };
        // Without these flags, curl would take brackets for a range, and remove dot segments.
        if self.target.contains(['[', ']']) || self.target.contains("/.") {
            command += " -g --path-as-is";
        }
        command += &format!(" {}", shell_word(&format!("http://{host}{}", self.target)));
        for (name, value) in &self.message.headers {
            let is_usual = Self::USUAL_HEADERS.contains(&(name, value));
            if name != "host" && !is_usual {
                command += &format!(" -H {}", shell_word(&format!("{name}: {value}")));
            }
        }
        if body.is_empty() {
            return command;
        }
        if self.message.values_of("content-type").next().is_none() {
            // curl would otherwise call the body a form.
            command += " -H content-type:";
        }
        match str::from_utf8(body) {
            Ok(text) if defuse(text) == text && !text.contains('\n') => {
                format!("{command} --data-raw {}", shell_word(text))
            }
            _ => format!(
                "printf -- '{}' | {command} --data-binary @-",
                in_octal(body)
            ),
        }
    }
}

/// Escapes each byte that a shell, `printf` or a report would act on.
fn in_octal(bytes: &[u8]) -> String {
    let mut escaped = String::new();
    for &byte in bytes {
        if matches!(byte, b' '..=b'~') && !b"'\\%#".contains(&byte) {
            escaped.push(char::from(byte));
        } else {
            let _ = write!(escaped, "\\{byte:03o}");
        }
    }
    escaped
}
