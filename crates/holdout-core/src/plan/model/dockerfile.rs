//! A Dockerfile in which every image is named by digest.

use holdout_protocol::setting::ImageRef;

pub struct Dockerfile {
    /// The instructions, with continued lines joined and comments dropped. The builder is given
    /// these and not the written text, so it cannot find an instruction that was not checked.
    instructions: Vec<String>,
    /// The images that `FROM` and `COPY --from` name, in their order.
    pub images: Vec<ImageRef>,
}

/// The build stages that have begun so far.
#[derive(Default)]
struct Stages {
    count: usize,
    /// The names given with `AS`, in lower case.
    names: Vec<String>,
}

impl Dockerfile {
    /// Checks the text of a Dockerfile. The error is the rule that it breaks.
    pub fn parse(text: &str) -> Result<Self, String> {
        let instructions = split_instructions(text)?;
        let mut stages = Stages::default();
        let mut images = Vec::new();
        for instruction in &instructions {
            let mut words = instruction.split_whitespace();
            let keyword = words.next().unwrap_or_default().to_ascii_uppercase();
            let (flags, words): (Vec<_>, Vec<_>) = words.partition(|word| word.starts_with("--"));
            if let Some(source) = source_of(&keyword, &flags, &words)?
                && !stages.is_local(&keyword, source)
            {
                images.push(pinned_image(&keyword, source)?);
            }
            if keyword == "FROM" {
                stages.count += 1;
                // The words are `IMAGE AS NAME`.
                if let Some(name) = words.get(2) {
                    stages.names.push(name.to_ascii_lowercase());
                }
            }
        }
        if stages.count == 0 {
            return Err(
                "it must be the text of a Dockerfile, with a FROM, and not a path".to_owned(),
            );
        }
        Ok(Self {
            instructions,
            images,
        })
    }

    /// Gives the text to build. Each of `images` is replaced by its local ID from `ids`, so that
    /// the builder pulls nothing.
    pub fn with_ids(&self, ids: &[String]) -> String {
        let mut text = String::new();
        for instruction in &self.instructions {
            let mut line = instruction.clone();
            if may_name_images(instruction) {
                for (image, id) in self.images.iter().zip(ids) {
                    for before in [' ', '\t', '='] {
                        line = line.replace(&format!("{before}{image}"), &format!("{before}{id}"));
                    }
                }
            }
            text += &line;
            text.push('\n');
        }
        text
    }
}

impl Stages {
    /// Tells whether a source is `scratch` or an earlier stage, and so is no image to pull. Only
    /// `COPY` can name a stage by its number.
    fn is_local(&self, keyword: &str, source: &str) -> bool {
        match source.parse::<usize>() {
            Ok(number) => keyword == "COPY" && number < self.count,
            Err(_) => source == "scratch" || self.names.contains(&source.to_ascii_lowercase()),
        }
    }
}

/// Finds the image or the stage that an instruction takes files from, if it has one. Refuses an
/// instruction that a plan may not use.
fn source_of<'a>(
    keyword: &str,
    flags: &[&'a str],
    words: &[&'a str],
) -> Result<Option<&'a str>, String> {
    match keyword {
        "FROM" => Ok(Some(words.first().copied().unwrap_or_default())),
        "COPY" if flags.iter().any(|flag| flag.contains(['"', '\'', '\\'])) => {
            Err("write the flags of COPY without quotes".to_owned())
        }
        "COPY" => Ok(flags.iter().find_map(|flag| flag.strip_prefix("--from="))),
        "ONBUILD" | "VOLUME" => Err(format!("the Dockerfile cannot use {keyword}")),
        _ => Ok(None),
    }
}

/// Accepts only an image that is named by digest, with no variable in its name.
fn pinned_image(keyword: &str, source: &str) -> Result<ImageRef, String> {
    match ImageRef::parse(source) {
        Some(image) if !image.name.contains('$') => Ok(image),
        _ => Err(format!("the image of each {keyword} {}", ImageRef::RULE)),
    }
}

fn may_name_images(instruction: &str) -> bool {
    let start = instruction.get(..4).unwrap_or_default();
    start.eq_ignore_ascii_case("FROM") || start.eq_ignore_ascii_case("COPY")
}

/// Splits the text into instructions: it joins continued lines, and drops comments and blank lines.
fn split_instructions(text: &str) -> Result<Vec<String>, String> {
    let mut instructions = Vec::new();
    let mut unfinished = String::new();
    for line in text.lines().map(str::trim_end) {
        if line.is_empty() {
            continue;
        }
        if let Some(comment) = line.trim_start().strip_prefix('#') {
            if instructions.is_empty() && is_escape_directive(comment) {
                return Err("the Dockerfile cannot change its escape character".to_owned());
            }
        } else if let Some(start) = line.strip_suffix('\\') {
            unfinished += start;
        } else {
            unfinished += line;
            instructions.push(unfinished.trim_start().to_owned());
            unfinished.clear();
        }
    }
    if !unfinished.is_empty() {
        return Err("the Dockerfile ends in a continued line".to_owned());
    }
    Ok(instructions)
}

fn is_escape_directive(comment: &str) -> bool {
    comment
        .replace(' ', "")
        .to_ascii_lowercase()
        .starts_with("escape=")
}
