//! Notes each start of one program: its arguments, variables, streams, files and exit code.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write as _};
use std::os::unix::ffi::OsStrExt as _;
use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};

use crate::calls::{Call, Direction, folder_of, normalized, stream_of};
use crate::frames::{Kind, encode};
use crate::tracer::Observer;

/// The folders in which tests keep their files. All others belong to the image.
const FOLDERS_OF_TESTS: [&str; 2] = ["/workspace", "/tmp"];
/// The most that is noted of one run.
const RUN_BYTES: usize = 1 << 20;

pub(crate) struct ProgramRuns {
    program: PathBuf,
    notes: File,
    /// When the tests began, by the clock of the file system.
    began: (i64, i64),
    /// The variables that the test command itself has.
    usual_variables: HashSet<Vec<u8>>,
    /// The runs that are under way, by their first process.
    runs: HashMap<u32, Run>,
    /// The first process of the run that each thread belongs to.
    members: HashMap<u32, u32>,
}

struct Run {
    /// The frames are written when the run ends, so that those of two runs never mix.
    frames: Vec<u8>,
    is_too_large: bool,
    /// What stdin, stdout and stderr were open on at the start. A stdin that is a file has been
    /// noted whole, and is `None`.
    streams: [Option<PathBuf>; 3],
    /// What each file held when the program first named it, or `None` if it was not there.
    files: BTreeMap<PathBuf, Option<Vec<u8>>>,
}

impl ProgramRuns {
    pub(crate) fn new(program: &str, notes: File) -> Self {
        Self {
            program: fs::canonicalize(program).unwrap_or_else(|_| program.into()),
            began: notes.metadata().map_or((0, 0), |it| changed_at(&it)),
            notes,
            usual_variables: words_of(std::process::id(), "environ")
                .into_iter()
                .collect(),
            runs: HashMap::new(),
            members: HashMap::new(),
        }
    }

    /// Gives a process's command from the program's name on, if it is the program.
    fn command_of(&self, process: u32, folder: &Path) -> Option<Vec<Vec<u8>>> {
        let mut words = words_of(process, "cmdline");
        let executable = fs::read_link(format!("/proc/{process}/exe")).ok()?;
        // Tests often build or copy the program into a folder of their own.
        if is_of_tests(&executable) && executable.file_name() == self.program.file_name() {
            return Some(words);
        }
        // A script is the first argument of its interpreter, after any options. `env` is only on
        // its way to becoming the interpreter.
        let script = 1 + words.iter().skip(1).position(|it| !it.starts_with(b"-"))?;
        let path = normalized(&folder.join(OsStr::from_bytes(&words[script])));
        let is_script = path == self.program && fs::read(&path).ok()?.starts_with(b"#!");
        (is_script && !executable.ends_with("env")).then(|| words.split_off(script))
    }

    fn run_of(&mut self, thread: u32) -> Option<&mut Run> {
        self.runs.get_mut(self.members.get(&thread)?)
    }
}

impl Observer for ProgramRuns {
    fn follows(&self, thread: u32) -> bool {
        self.members.contains_key(&thread)
    }

    fn born(&mut self, thread: u32) {
        let status = fs::read_to_string(format!("/proc/{thread}/status")).unwrap_or_default();
        let run = ["Tgid:", "PPid:"].into_iter().find_map(|field| {
            let number = status.lines().find_map(|line| line.strip_prefix(field))?;
            self.members.get(&number.trim().parse().ok()?).copied()
        });
        if let Some(run) = run {
            self.members.insert(thread, run);
        }
    }

    fn executed(&mut self, thread: u32) -> io::Result<()> {
        if !self.follows(thread)
            && let Some(folder) = folder_of(thread)
            && let Some(mut words) = self.command_of(thread, &folder)
        {
            let mut variables = words_of(thread, "environ");
            variables.retain(|variable| !self.usual_variables.contains(variable));
            words.insert(0, folder.as_os_str().as_bytes().to_vec());
            self.runs
                .insert(thread, Run::new(thread, &words, &variables));
            self.members.insert(thread, thread);
        }
        Ok(())
    }

    fn entered(&mut self, call: &Call) -> io::Result<()> {
        let began = self.began;
        let mut paths = call.paths();
        paths.retain(|path| is_of_tests(path) && *path != self.program);
        if let Some(run) = self.run_of(call.thread) {
            for path in paths {
                run.touch(path, began);
            }
        }
        Ok(())
    }

    fn transferred(&mut self, call: &Call, count: usize) -> io::Result<()> {
        if let Some(run) = self.run_of(call.thread)
            && let Some(kind) = run.kind_of_transfer(call)
        {
            run.note(kind, &call.bytes(count));
        }
        Ok(())
    }

    fn ended(&mut self, thread: u32, code: i32) -> io::Result<()> {
        self.members.remove(&thread);
        let Some(run) = self.runs.remove(&thread) else {
            return Ok(());
        };
        self.members.retain(|_, first| *first != thread);
        self.notes.write_all(&run.finish(code))
    }
}

impl Run {
    fn new(process: u32, folder_and_command: &[Vec<u8>], variables: &[Vec<u8>]) -> Self {
        let mut run = Self {
            frames: encode(Kind::Started, 0, &folder_and_command.join(&0)),
            is_too_large: false,
            streams: [0, 1, 2].map(|descriptor| stream_of(process, descriptor)),
            files: BTreeMap::new(),
        };
        run.note(Kind::Variables, &variables.join(&0));
        // A program can take a file in without any read, by mapping it.
        if let Some(content) = run.content_of(format!("/proc/{process}/fd/0").as_ref()) {
            run.note(Kind::Stdin, &content);
            run.streams[0] = None;
        }
        run
    }

    fn kind_of_transfer(&self, call: &Call) -> Option<Kind> {
        let direction = call.direction()?;
        let stream = Some(call.stream()?);
        let [stdin, stdout, stderr] = &self.streams;
        match direction {
            Direction::In => (stream == *stdin).then_some(Kind::Stdin),
            // Both streams may be open on one thing, and then the descriptor tells them apart.
            Direction::Out if stream == *stderr && call.descriptor() == 2 => Some(Kind::Stderr),
            Direction::Out if stream == *stdout => Some(Kind::Stdout),
            Direction::Out => (stream == *stderr).then_some(Kind::Stderr),
        }
    }

    /// Notes a file as it is before the program's first call on it.
    fn touch(&mut self, path: PathBuf, began: (i64, i64)) {
        if self.files.contains_key(&path) {
            return;
        }
        let content = self.content_of(&path);
        if let Some(content) = &content {
            let is_old = fs::metadata(&path).is_ok_and(|it| changed_at(&it) < began);
            let kind = if is_old { Kind::OldFile } else { Kind::NewFile };
            self.note_file(kind, &path, content);
        }
        self.files.insert(path, content);
    }

    fn finish(mut self, code: i32) -> Vec<u8> {
        for (path, before) in std::mem::take(&mut self.files) {
            match self.content_of(&path) {
                after if after == before => {}
                Some(after) => self.note_file(Kind::Written, &path, &after),
                None => self.note(Kind::Removed, path.as_os_str().as_bytes()),
            }
        }
        if self.is_too_large {
            self.frames.extend(encode(Kind::TooLarge, 0, b""));
        }
        let exited = encode(Kind::Exited, 0, code.to_string().as_bytes());
        [self.frames, exited].concat()
    }

    fn content_of(&mut self, path: &Path) -> Option<Vec<u8>> {
        let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
        self.is_too_large |= metadata.len() > RUN_BYTES as u64;
        if self.is_too_large {
            return None;
        }
        fs::read(path).ok()
    }

    fn note_file(&mut self, kind: Kind, path: &Path, content: &[u8]) {
        self.note(kind, &[path.as_os_str().as_bytes(), content].join(&0));
    }

    fn note(&mut self, kind: Kind, payload: &[u8]) {
        self.is_too_large |= self.frames.len() + payload.len() > RUN_BYTES;
        if !self.is_too_large {
            self.frames.extend(encode(kind, 0, payload));
        }
    }
}

/// Reads a file of `/proc` whose words each end with NUL.
fn words_of(process: u32, file: &str) -> Vec<Vec<u8>> {
    let bytes = fs::read(format!("/proc/{process}/{file}")).unwrap_or_default();
    let Some(words) = bytes.strip_suffix(b"\0") else {
        return Vec::new();
    };
    words.split(|&byte| byte == 0).map(Vec::from).collect()
}

fn is_of_tests(path: &Path) -> bool {
    FOLDERS_OF_TESTS.iter().any(|it| path.starts_with(it))
}

fn changed_at(metadata: &fs::Metadata) -> (i64, i64) {
    (metadata.ctime(), metadata.ctime_nsec())
}
