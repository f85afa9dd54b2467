//! Reads the request of an entry in a Hurl file.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use holdout_protocol::http::{Body, HttpStep, Pairs, Part};
use holdout_protocol::text::quoted;

use super::bodies::Use;
use super::file::typed_variable;
use super::reader::{Piece, Read, Reader};

/// The content types that Hurl gives to a file with these endings.
const FILE_TYPES: [(&str, &str); 10] = [
    (".gif", "image/gif"),
    (".jpg", "image/jpeg"),
    (".jpeg", "image/jpeg"),
    (".png", "image/png"),
    (".svg", "image/svg+xml"),
    (".txt", "text/plain"),
    (".htm", "text/html"),
    (".html", "text/html"),
    (".pdf", "application/pdf"),
    (".xml", "application/xml"),
];

impl Reader<'_> {
    /// Reads a request. `origin` is the address of the service, as the earlier requests wrote it.
    pub(super) fn request(&mut self, origin: &mut Option<String>) -> Read<HttpStep> {
        let mut step = HttpStep::default();
        step.request.method = self.word().to_owned();
        self.skip_spaces();
        let url_start = self.rest;
        let url = self.line_value()?;
        self.end_line()?;
        step.request.headers = self.pairs()?;
        while let Some(name) = self.section() {
            self.request_section(name, &mut step)?;
        }
        if let Some((body, content_type)) = self.body(Use::Sending)? {
            self.set_body(&mut step, body)?;
            let headers = &mut step.request.headers;
            let has_type = headers
                .iter()
                .any(|(name, _)| name.eq_ignore_ascii_case("content-type"));
            if let Some(content_type) = content_type.filter(|_| !has_type) {
                headers.push(("Content-Type".to_owned(), content_type.to_owned()));
            }
        }

        // The address is resolved last, because an option can give a variable in it its value.
        let end = std::mem::replace(&mut self.rest, url_start);
        step.request.path = self.path(url, origin)?;
        self.rest = end;
        Ok(step)
    }

    /// Reads lines of `NAME: VALUE`.
    pub(super) fn pairs(&mut self) -> Read<Pairs> {
        let mut pairs = Pairs::new();
        while let Some(key) = self.key() {
            let value = self.line_value()?;
            pairs.push((key, self.template(&value)?));
            self.end_line()?;
        }
        Ok(pairs)
    }

    fn request_section(&mut self, name: &str, step: &mut HttpStep) -> Read<()> {
        let known = [
            "Query",
            "QueryStringParams",
            "Form",
            "FormParams",
            "Multipart",
            "MultipartFormData",
            "Cookies",
            "BasicAuth",
            "Options",
        ];
        if !known.contains(&name) {
            return self.unsupported("section of a request", name);
        }
        self.end_line()?;
        match name {
            "Query" | "QueryStringParams" => step.request.query.extend(self.pairs()?),
            "Form" | "FormParams" => {
                let form = Body::Form(self.pairs()?);
                self.set_body(step, form)?;
            }
            "Multipart" | "MultipartFormData" => {
                let parts = Body::Multipart(self.parts()?);
                self.set_body(step, parts)?;
            }
            "Cookies" => {
                let cookies = self.pairs()?.into_iter();
                let cookies: Vec<_> = cookies
                    .map(|(name, value)| format!("{name}={value}"))
                    .collect();
                step.request
                    .headers
                    .push(("Cookie".to_owned(), cookies.join("; ")));
            }
            "BasicAuth" => step.request.headers.push(self.basic_auth()?),
            _ => self.options(step)?,
        }
        Ok(())
    }

    fn set_body(&self, step: &mut HttpStep, body: Body) -> Read<()> {
        match step.request.body.replace(body) {
            Some(_) => self.refuse("the request before this line has two bodies"),
            None => Ok(()),
        }
    }

    fn parts(&mut self) -> Read<Vec<Part>> {
        let mut parts = Vec::new();
        while let Some(name) = self.key() {
            let mut part = Part {
                name,
                filename: None,
                content_type: None,
                content: Body::Bytes(Vec::new()),
            };
            if self.rest.starts_with("file,") {
                let (path, content) = self.file()?;
                let by_ending = FILE_TYPES.iter().find(|(ending, _)| path.ends_with(ending));
                let usual_type = by_ending.map_or("application/octet-stream", |(_, it)| it);
                self.skip_spaces();
                let own_type = self.line_value()?;
                let own_type = Some(self.fixed_text(&own_type)?).filter(|it| !it.is_empty());
                part.content_type = own_type.or(Some(usual_type.to_owned()));
                part.filename = path.rsplit('/').next().map(str::to_owned);
                part.content = Body::Bytes(content);
            } else {
                let value = self.line_value()?;
                part.content = Body::Text(self.template(&value)?);
            }
            self.end_line()?;
            parts.push(part);
        }
        Ok(parts)
    }

    fn basic_auth(&mut self) -> Read<(String, String)> {
        let Some(user) = self.key() else {
            return self.refuse("holdout reads a login only as USER: PASSWORD, with a plain name");
        };
        let password = self.line_value()?;
        let login = format!("{user}:{}", self.fixed_text(&password)?);
        self.end_line()?;
        let value = format!("Basic {}", BASE64_STANDARD.encode(login));
        Ok(("Authorization".to_owned(), value))
    }

    fn options(&mut self, step: &mut HttpStep) -> Read<()> {
        let has_used_variables = step.request.body.is_some()
            || !step.request.headers.is_empty()
            || !step.request.query.is_empty();
        while let Some(name) = self.key() {
            let value = self.line_value()?;
            let value = self.fixed_text(&value)?;
            match (name.as_str(), value.split_once('=')) {
                ("location", _) if value == "true" || value == "false" => {
                    step.request.follows_redirects = value == "true";
                }
                ("delay", _) if let Some(delay) = duration(&value) => step.delay = delay,
                ("variable", Some((variable, value))) => {
                    let is_redefined = self.captured.remove(variable.trim())
                        | self
                            .given
                            .insert(variable.trim().to_owned(), typed_variable(value.trim()))
                            .is_some();
                    // Hurl would put the new value into the lines before this one too.
                    if is_redefined && has_used_variables {
                        return self.refuse(
                            "holdout can change a variable only before the request's headers",
                        );
                    }
                }
                _ => return self.unsupported("option", &format!("{name}: {value}")),
            }
            self.end_line()?;
        }
        Ok(())
    }

    /// Gives what follows the service's address in a URL.
    fn path(&self, mut url: Vec<Piece>, origin: &mut Option<String>) -> Read<String> {
        let is_known =
            |name: &String| self.captured.contains(name) || self.given.contains_key(name);
        // A variable that has no value can only be the address, or a part of it.
        let mut address = String::new();
        while let Some(first) = url.first_mut() {
            match first {
                Piece::Variable(name) if is_known(name) => break,
                Piece::Variable(name) => address += &format!("{{{{{name}}}}}"),
                Piece::Literal(text) => {
                    let (own, path) = split_address(text);
                    address += own;
                    if !path.is_empty() {
                        *text = path.to_owned();
                        break;
                    }
                }
            }
            url.remove(0);
        }
        let rest = self.template(&url)?;
        let is_link = matches!(&url[..], [Piece::Variable(name)] if self.captured.contains(name));
        if is_link {
            return Ok(rest);
        }
        let (more, path) = split_address(&rest);
        address += more;
        if self
            .captured
            .iter()
            .any(|name| more.contains(&format!("{{{{{name}}}}}")))
        {
            return self.refuse("a captured address can only be the whole URL");
        }
        let first = origin.get_or_insert_with(|| address.clone());
        if *first != address {
            let (first, address) = (quoted(&*first), quoted(address));
            return self.refuse(format!(
                "the address {address} differs from {first}, and a plan has one service"
            ));
        }
        let path = path.split('#').next().unwrap_or_default();
        Ok(format!("/{}", path.strip_prefix('/').unwrap_or(path)))
    }
}

/// Splits a URL, or a piece of one, where its path begins.
fn split_address(url: &str) -> (&str, &str) {
    let scheme = url
        .find("://")
        .filter(|&at| !url[..at].contains(['/', '?']));
    let start = scheme.map_or(0, |at| at + 3);
    let end = url[start..]
        .find(['/', '?'])
        .map_or(url.len(), |at| start + at);
    url.split_at(end)
}

fn duration(text: &str) -> Option<Duration> {
    let digits = text.trim_end_matches(|it: char| it.is_ascii_alphabetic());
    let milliseconds = match &text[digits.len()..] {
        "" | "ms" => 1,
        "s" => 1000,
        _ => return None,
    };
    let delay = digits.parse::<u64>().ok()?.checked_mul(milliseconds)?;
    (delay <= 60_000).then(|| Duration::from_millis(delay))
}
