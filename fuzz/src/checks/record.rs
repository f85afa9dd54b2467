//! Reads any bytes as the evidence record of a run of `record.yaml`.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use holdout_core::evidence::{EvidenceStatus, Line, Reader, Unwritten, Writer};
use holdout_core::plan::Plan;
use holdout_core::replay::replay;
use holdout_core::report::{PublicView, json, junit, markdown, terminal};
use holdout_core::verdict::{Decision, Tally};
use holdout_protocol::digest::Digest;
use holdout_protocol::value;
use holdout_protocol::value::Value;

const BOM: &[u8] = b"\xef\xbb\xbf";

static PLAN: LazyLock<Arc<Plan>> = LazyLock::new(|| {
    let plan = Arc::new(
        super::plan::read("plan.yaml", include_bytes!("record.yaml")).expect("the plan is valid"),
    );
    let seed = with_digests(&plan, include_bytes!("../../seeds/record/verified"));
    assert_eq!(
        tally(&plan, &seed).decide(),
        Decision::Verified,
        "the seeds no longer fit the format"
    );
    plan
});

pub fn check(bytes: &[u8]) {
    let plan = &*PLAN;
    let record = with_digests(plan, bytes);
    let read = tally(plan, &record);
    keeps_hidden_cases(&read, &record);
    if read.flaw().is_some() {
        assert!(
            matches!(read.decide(), Decision::Errored(_)),
            "a flawed record has a verdict"
        );
        return;
    }
    if read.decide() == Decision::Verified {
        assert!(matches!(
            read.evidence_status(),
            EvidenceStatus::Complete | EvidenceStatus::Unsupported
        ));
        bears_out_a_green(&read, &record);
    }
    // A record with redacted fields cannot be written again, because the writer needs the values
    // that were lost.
    if !read.details().on_trust.is_empty() {
        return;
    }
    let written = rewritten(plan, &record);
    let again = tally(plan, &written);
    assert_eq!(
        (again.decide(), again.counts()),
        (read.decide(), read.counts()),
        "writing changed the verdict"
    );
    assert!(
        rewritten(plan, &written) == written,
        "an event changed when it was written and read"
    );
}

fn tally(plan: &Arc<Plan>, record: &[u8]) -> Tally {
    let now = jiff::Timestamp::constant(1_800_000_000, 0);
    let mut replayed = replay(plan, record, now).expect("a slice can be read");
    replayed.check_claims();
    replayed.tally
}

fn lines(record: &[u8]) -> impl Iterator<Item = &[u8]> {
    record
        .split(|&byte| byte == b'\n')
        .filter(|line| !line.trim_ascii().is_empty())
}

fn bare(line: &[u8]) -> &[u8] {
    line.strip_prefix(BOM).unwrap_or(line).trim_ascii_end()
}

/// Fills in the digests, which a fuzzer cannot guess. `PIN` stands for the plan's digest, and
/// `DIGEST` for that of the lines before it.
fn with_digests(plan: &Plan, bytes: &[u8]) -> Vec<u8> {
    let pinned = fill_in(bytes, "PIN", |_| plan.digest());
    fill_in(&pinned, "DIGEST", digest_of_whole_lines)
}

/// Replaces the first `word` in `text` with a digest. `digest_for` gets the text before the word.
fn fill_in(text: &[u8], word: &str, digest_for: impl Fn(&[u8]) -> Digest) -> Vec<u8> {
    let Some(at) = memchr::memmem::find(text, word.as_bytes()) else {
        return text.to_vec();
    };
    let before = &text[..at];
    let after = &text[at + word.len()..];
    [before, digest_for(before).to_string().as_bytes(), after].concat()
}

fn digest_of_whole_lines(text: &[u8]) -> Digest {
    let whole_lines = &text[..memchr::memrchr(b'\n', text).unwrap_or(0)];
    Digest::of_parts(lines(whole_lines).flat_map(|line| [bare(line), b"\n"]))
}

fn keeps_hidden_cases(tally: &Tally, record: &[u8]) {
    let view = PublicView::of(tally, Duration::ZERO);
    let reports = [
        json::render(&view, 3),
        junit::render(&view),
        markdown::render(&view, 60_000),
        terminal::render(&view, false),
    ];
    // The fuzzer may learn the word, and put it in a part of the record that is public.
    let is_given = memchr::memmem::find(record, b"SECRET").is_some();
    assert!(
        is_given || reports.iter().all(|report| !report.contains("SECRET")),
        "a hidden case is in a report"
    );
}

/// Checks that the lines of a verified record really support that verdict. It uses neither the
/// reader nor the audit, so that it does not share their bugs.
fn bears_out_a_green(tally: &Tally, record: &[u8]) {
    let lines: Vec<_> = lines(record)
        .map(|line| value::parse(bare(line), 1024).expect("a line is JSON"))
        .collect();
    let has = |line: &Value, key, text: &str| line.get(key).and_then(Value::as_str) == Some(text);
    let events = |name| lines.iter().filter(move |line| has(line, "event", name));
    for name in ["bound", "proved", "source_unchanged", "cleaned_up", "end"] {
        assert!(events(name).count() > 0, "a green without {name}");
    }
    assert_eq!(events("failed").count(), 0, "a green after a fault");
    let mut nonces = BTreeSet::new();
    for id in tally.counted().map(|id| id.to_string()) {
        let case_lines: Vec<_> = events("case")
            .filter(|line| has(line, "case", &id))
            .collect();
        let [line] = case_lines[..] else {
            panic!("a green without exactly one line for {id}");
        };
        let answer = line
            .get("answer")
            .expect("a green has an answer for every case");
        assert!(
            nonces.insert(line.get("nonce").expect("an answer has a nonce").to_json()),
            "a nonce is reused"
        );
        let result = answer.get("call").and_then(|reply| reply.get("returned"));
        let is_two = result
            .is_some_and(|result| result.as_f64() == Some(2.0) || result.get("$holdout").is_some());
        assert!(
            id != "0:0" || is_two || !tally.details().on_trust.is_empty(),
            "a green with a wrong answer"
        );
    }
}

/// Reads the events of a record that has no flaw, and writes them as a new record.
fn rewritten(plan: &Plan, record: &[u8]) -> Vec<u8> {
    let mut lines = lines(record);
    let mut reader = Reader::new(plan, lines.next().expect("a header")).expect("a sound header");
    let lines: Vec<_> = lines
        .map(|line| reader.line(line).expect("a sound line"))
        .collect();
    let (_, first, elapsed) = lines[0];
    let mut writer =
        Writer::new(Vec::new(), u64::MAX, &reader.header, first - elapsed).expect("room");
    for (line, at, _) in lines {
        match line {
            Line::Event(event, _) => {
                let unwritten = Unwritten::of(&event, &plan.secrets).expect("a line");
                writer.event(unwritten, None, at).expect("room");
            }
            Line::End(ending, _) => return writer.end(&ending, at).expect("room").0,
        }
    }
    panic!("a sound record has no ending")
}
