//! A Dockerfile in which every image is named by digest.

use holdout_protocol::setting::ImageRef;

pub struct Dockerfile {
    /// One instruction each, with continued lines joined and comments dropped. The builder is given these and not
    /// the written text, so it cannot find an instruction that was not checked.
    instructions: Vec<String>,
    pub images: Vec<ImageRef>,
}

impl Dockerfile {
    pub fn parse(text: &str) -> Result<Self, String> {
        let instructions = instructions(text)?;
        let (mut stages, mut images) = (Vec::<String>::new(), Vec::new());
        let mut stage_count = 0;
        for instruction in &instructions {
            let mut words = instruction.split_whitespace();
            let keyword = words.next().unwrap_or_default().to_ascii_uppercase();
            let (flags, words): (Vec<_>, Vec<_>) = words.partition(|word| word.starts_with("--"));
            let source = match keyword.as_str() {
                "FROM" => Some(words.first().copied().unwrap_or_default()),
                "COPY" if flags.iter().any(|flag| flag.contains(['"', '\'', '\\'])) => {
                    return Err("write the flags of COPY without quotes".to_owned());
                }
                "COPY" => flags.iter().find_map(|flag| flag.strip_prefix("--from=")),
                "ONBUILD" | "VOLUME" => return Err(format!("the Dockerfile cannot use {keyword}")),
                _ => None,
            };
            let is_local = |source: &str| match source.parse::<usize>() {
                Ok(stage) => keyword == "COPY" && stage < stage_count,
                Err(_) => source == "scratch" || stages.contains(&source.to_ascii_lowercase()),
            };
            if let Some(source) = source.filter(|source| !is_local(source)) {
                let image = ImageRef::parse(source).filter(|image| !image.name.contains('$'));
                images
                    .push(image.ok_or_else(|| {
                        format!("the image of each {keyword} {}", ImageRef::RULE)
                    })?);
            }
            if keyword == "FROM" {
                stage_count += 1;
                stages.extend(words.get(2).map(|name| name.to_ascii_lowercase()));
            }
        }
        if stage_count == 0 {
            return Err(
                "it must be the text of a Dockerfile, with a FROM, and not a path".to_owned(),
            );
        }
        Ok(Self {
            instructions,
            images,
        })
    }

    /// The text to build, with each of `images` replaced by its local ID, so that the builder pulls nothing.
    pub fn with_ids(&self, ids: &[String]) -> String {
        let mut text = String::new();
        for instruction in &self.instructions {
            let names_images = ["FROM", "COPY"].contains(
                &instruction
                    .get(..4)
                    .unwrap_or_default()
                    .to_ascii_uppercase()
                    .as_str(),
            );
            let mut line = instruction.clone();
            for (image, id) in self.images.iter().zip(ids).filter(|_| names_images) {
                for before in [' ', '\t', '='] {
                    line = line.replace(&format!("{before}{image}"), &format!("{before}{id}"));
                }
            }
            text += &line;
            text.push('\n');
        }
        text
    }
}

fn instructions(text: &str) -> Result<Vec<String>, String> {
    let (mut instructions, mut current) = (Vec::new(), String::new());
    for line in text
        .lines()
        .map(str::trim_end)
        .filter(|line| !line.is_empty())
    {
        if let Some(comment) = line.trim_start().strip_prefix('#') {
            if instructions.is_empty()
                && comment
                    .replace(' ', "")
                    .to_ascii_lowercase()
                    .starts_with("escape=")
            {
                return Err("the Dockerfile cannot change its escape character".to_owned());
            }
        } else if let Some(start) = line.strip_suffix('\\') {
            current += start;
        } else {
            instructions.push(
                format!("{}{line}", std::mem::take(&mut current))
                    .trim_start()
                    .to_owned(),
            );
        }
    }
    if current.is_empty() {
        Ok(instructions)
    } else {
        Err("the Dockerfile ends in a continued line".to_owned())
    }
}
