//! `holdout plan import` for Hurl and HAR files. Each file becomes one scenario.

use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use holdout_protocol::text::{counted, one_line, quoted_path, shortened};
use holdout_protocol::value::Value;

use super::console;
use super::import::{pair, refused};
use super::writing::Fields;
use crate::authoring::hurl::{HurlImport, typed_variable};
use crate::authoring::traffic::read_har;

#[derive(clap::Args)]
pub(super) struct RequestFlags {
    /// Give a variable of the Hurl files its value; may be repeated. The service's address needs
    /// none
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
    variable: Vec<(String, String)>,

    /// Take only those requests of a HAR file that go to this host
    #[arg(long, value_name = "HOST[:PORT]")]
    host: Option<String>,

    /// Compare each response with the base's, in place of what a Hurl or HAR file expects
    #[arg(long)]
    against_base: bool,
}

/// Tells from their names whether the files hold requests, and refuses a mixture with tables.
pub(super) fn are_requests(paths: &[PathBuf]) -> anyhow::Result<bool> {
    let holds_requests = |path: &&PathBuf| has_ending(path, "hurl") || has_ending(path, "har");
    let count = paths.iter().filter(holds_requests).count();
    ensure!(
        count == 0 || count == paths.len(),
        "Hurl and HAR files cannot be imported together with tables."
    );
    Ok(count > 0)
}

impl RequestFlags {
    /// Gives the keys of the new group, after its name. `files` has each path with its text.
    pub(super) fn group(
        &self,
        files: &[(&Path, String)],
        mut fields: Fields,
    ) -> anyhow::Result<Fields> {
        let variables = self.variable.iter();
        let variables = variables.map(|(name, value)| (name.clone(), typed_variable(value)));
        let mut hurl = HurlImport::new(variables.collect(), self.against_base);
        let mut cases = Vec::new();
        for (path, text) in files {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let mut case = vec![("name", shortened(&name, 200).into())];
            if has_ending(path, "hurl") {
                let folder = path.parent().filter(|it| *it != Path::new(""));
                let steps = hurl.steps(text, folder.unwrap_or(Path::new(".")));
                case.push(("steps", steps.map_err(|why| refused(path, &why))?));
            } else {
                case.extend(self.har_case(path, text)?);
            }
            let case = Value::object(case);
            let steps = case.get("steps").map_or(0, |it| it.children().count());
            console::say(&format!(
                "{}: {}\n",
                quoted_path(path),
                counted(steps, "request")
            ));
            cases.push(case);
        }
        if self.against_base || files.iter().any(|(path, _)| has_ending(path, "har")) {
            fields.push(("reference", Value::object([("rev", "base".into())])));
        }
        fields.push(("cases", Value::from_iter(cases)));
        Ok(fields)
    }

    fn har_case(&self, path: &Path, text: &str) -> anyhow::Result<Fields> {
        let case = match read_har(text, self.host.as_deref(), !self.against_base) {
            Ok(case) => case,
            Err(why) => bail!(refused(path, &why)),
        };
        if case.elsewhere > 0 {
            let requests = counted(case.elsewhere, "request");
            console::say(&format!("Left out {requests} to other hosts.\n"));
        }
        if !case.placeholders.is_empty() {
            console::say(&format!(
                "These variables stand for credentials, and have made-up values: {}. If the \
                 scenario does not register them itself, give them values that the service accepts.\n",
                one_line(&case.placeholders.join(", "))
            ));
        }
        Ok(case.fields)
    }
}

fn has_ending(path: &Path, ending: &str) -> bool {
    path.extension()
        .is_some_and(|it| it.eq_ignore_ascii_case(ending))
}
