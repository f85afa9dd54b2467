//! A judge for tests, which goes by marker words and sees only the brief.

use holdout_protocol::judge::{JudgeRequest, JudgeResponse, JudgeSetup, ProviderKind};
use serde_json::{Map, Value, json};

pub fn setup(provider: ProviderKind) -> JudgeSetup {
    JudgeSetup {
        provider,
        sha256: "configuration".to_owned(),
    }
}

/// Answers a brief. `grade` gets a dimension and a text, and outputs are ranked by their grades.
pub fn answer(brief: &JudgeRequest, mut grade: impl FnMut(&str, &str) -> &'static str) -> Value {
    let bundle: Value = serde_json::from_str(&brief.bundle).unwrap();
    let mut dimensions = Map::new();
    for name in bundle["dimensions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|dimension| dimension["name"].as_str().unwrap())
    {
        let mut grades = Map::new();
        for (label, text) in bundle["outputs"].as_object().unwrap() {
            let grade = grade(name, text.as_str().unwrap());
            let quote = if grade == "pass" { &json!("") } else { text };
            grades.insert(
                label.clone(),
                json!({ "grade": grade, "quote": quote, "reason": "So it reads." }),
            );
        }
        let mut ranking: Vec<_> = grades.keys().cloned().collect();
        ranking.sort_by_key(|label| {
            ["pass", "borderline"].map(|grade| grades[label]["grade"] != grade)
        });
        dimensions.insert(
            name.to_owned(),
            json!({ "grades": grades, "ranking": ranking }),
        );
    }
    json!({ "id": bundle["id"], "dimensions": dimensions })
}

/// Grades as a sound judge does. In the dimension `tone`, "bad tone" fails and "poor tone" is
/// borderline. The empty text fails in every dimension.
pub fn sound(dimension: &str, text: &str) -> &'static str {
    let says = |word: &str| text.contains(&format!("{word} {dimension}"));
    if text.is_empty() || says("bad") {
        "fail"
    } else if says("poor") {
        "borderline"
    } else {
        "pass"
    }
}

pub fn completion(answer: &Value) -> Value {
    let message = json!({ "role": "assistant", "content": answer.to_string() });
    json!({ "model": "m", "choices": [{ "finish_reason": "stop", "message": message }] })
}

/// Makes the response of an endpoint that sent this completion.
pub fn response_of(completion: &Value) -> JudgeResponse {
    JudgeResponse::new(
        &setup(ProviderKind::Endpoint),
        completion.to_string().as_bytes(),
        None,
    )
}
