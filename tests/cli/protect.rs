//! Tests `holdout protect` on a repository that is set up as the examples say, and then weakened
//! point by point.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::github::{GitHub, Trouble};
use crate::support::http::Response;
use crate::support::{holdout, project, succeed};

const RULES: &str = "rules/branches/main";
const LAUNCHER: &str = "contents/.github/workflows/holdout.yml";
const OWNERS: &str = "contents/.github/CODEOWNERS";
const CLASSIC: &str = "branches/main/protection";
const POLICIES: &str = "environments/holdout/deployment-branch-policies";

/// GitHub's replies about a repository, by path. A path is relative to the repository unless it
/// starts with a slash. A reply that is a number stands for an error with that status.
struct Repository(BTreeMap<&'static str, Value>);

fn example(name: &str) -> Value {
    std::fs::read_to_string(project(&format!("examples/workflows/{name}.yml")))
        .unwrap()
        .into()
}

fn review_rule() -> Value {
    let parameters =
        json!({ "required_approving_review_count": 0, "require_code_owner_review": true });
    json!({ "type": "pull_request", "ruleset_id": 7, "parameters": parameters })
}

/// Gives a branch's rules: the review rule, then a rule that requires the check `context` from
/// `app`.
fn rules_requiring(context: &str, app: Value, strict: bool) -> Value {
    let checks = [
        json!({ "context": "build" }),
        json!({ "context": context, "integration_id": app }),
    ];
    let parameters =
        json!({ "strict_required_status_checks_policy": strict, "required_status_checks": checks });
    json!([review_rule(), { "type": "required_status_checks", "ruleset_id": 1, "parameters": parameters }])
}

impl Repository {
    fn with_app_launcher() -> Self {
        Self(BTreeMap::from([
            (
                "",
                json!({ "default_branch": "main", "owner": { "type": "Organization" } }),
            ),
            (RULES, rules_requiring("holdout", json!(123_456), true)),
            ("rulesets/1", json!({ "bypass_actors": [] })),
            ("rulesets/7", json!({ "bypass_actors": [] })),
            (
                OWNERS,
                json!("# Maintainers\n/.github/ @acme/maintainers\n/docs/ @acme/writers"),
            ),
            (
                "contents/.github/workflows/deploy.yml",
                json!("jobs: {a: {environment: production}}"),
            ),
            (
                "branches/main",
                json!({ "protected": true, "protection": { "enabled": false } }),
            ),
            (
                "contents/.github/workflows",
                json!([{ "path": ".github/workflows/holdout.yml" }, { "path": ".github/workflows/deploy.yml" }, { "path": ".github/workflows/README" }]),
            ),
            (LAUNCHER, example("app")),
            (
                "environments/holdout",
                json!({ "deployment_branch_policy": { "custom_branch_policies": true } }),
            ),
            (
                POLICIES,
                json!({ "branch_policies": [{ "name": "main", "type": "branch" }] }),
            ),
            (
                "actions/secrets",
                json!({ "secrets": [{ "name": "OTHER" }] }),
            ),
            ("actions/organization-secrets", json!({ "secrets": [] })),
        ]))
    }

    fn set(mut self, path: &'static str, reply: Value) -> Self {
        self.0.insert(path, reply);
        self
    }

    /// Replaces `old` by `new` in the launcher's workflow.
    fn edit(self, old: &str, new: &str) -> Self {
        let text = self.0[LAUNCHER].as_str().unwrap().to_owned();
        assert!(text.contains(old), "{old}");
        self.set(LAUNCHER, text.replace(old, new).into())
    }

    /// Starts a GitHub that gives these replies. It serves a list one item to a page, to test
    /// paging.
    fn serve(self) -> GitHub {
        GitHub::new(move |request| {
            let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
            let path = path.trim_start_matches("/api/v3");
            let path = path
                .strip_prefix("/repos/acme/widget")
                .map_or(path, |rest| rest.trim_start_matches('/'));
            let page = query
                .rsplit_once("&page=")
                .map(|(_, page)| page.parse::<usize>().unwrap());
            let response = match (self.0.get(path), page) {
                _ if request.method != "GET" => Response::json(200, &json!({})),
                (None, _) => Response::error(404, "Not Found"),
                (Some(Value::Number(status)), _) => {
                    Response::error(status.as_u64().unwrap() as u16, "no")
                }
                (Some(Value::String(text)), _) => Response {
                    status: 200,
                    headers: Vec::new(),
                    body: text.clone().into(),
                },
                (Some(Value::Array(items)), Some(page)) => {
                    let link = if page < items.len() {
                        "<https://github.invalid>; rel=\"next\""
                    } else {
                        "none"
                    };
                    let on_page = items.get(page - 1..page).unwrap_or_default();
                    Response::json(200, &json!(on_page)).with("link", link)
                }
                (Some(reply), _) => Response::json(200, reply),
            };
            Some(Trouble::Reply(response))
        })
    }

    /// Runs the audit, and checks that the points which are not fine are exactly those in
    /// `expected`.
    #[track_caller]
    fn assert_audit(self, flags: &[&str], expected: &str) {
        let (code, said) = protect(&self.serve(), flags);
        let points: Vec<Vec<_>> = said
            .lines()
            .take_while(|line| !line.is_empty())
            .map(|line| line.split_whitespace().collect())
            .collect();
        let bad: Vec<_> = points
            .iter()
            .filter(|words| words[0] != "fine")
            .map(|words| words[..2].join(" "))
            .collect();
        assert_eq!(
            (bad.join(", ").as_str(), code),
            (expected, i32::from(!expected.is_empty())),
            "{said}"
        );
    }
}

fn protect(github: &GitHub, flags: &[&str]) -> (i32, String) {
    let mut command = holdout();
    let output = command
        .args(["protect", "acme/widget", "--api-url", &github.url()])
        .args(flags)
        .env("GH_TOKEN", "ghs_admin")
        .output()
        .unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

fn good() -> Repository {
    Repository::with_app_launcher()
}

#[test]
fn each_way_round_the_app_launcher_is_found_alone() {
    good().assert_audit(&[], "");
    let app = || json!(123_456);
    let mut queued = rules_requiring("holdout", app(), false);
    queued
        .as_array_mut()
        .unwrap()
        .push(json!({ "type": "merge_queue" }));
    let commit = "0".repeat(40);
    for (repository, expected) in [
        (good().set(RULES, queued), ""),
        (good().set(RULES, rules_requiring("other", app(), true)), "OPEN required"),
        (good().set(RULES, rules_requiring("holdout", Value::Null, true)), "OPEN source"),
        (good().set(RULES, rules_requiring("holdout", json!(15368), true)), "OPEN source"),
        (good().set(RULES, rules_requiring("holdout", json!(99), true)), "unknown source"),
        (good().set(RULES, rules_requiring("holdout", app(), false)), "OPEN fresh"),
        (
            good().set("rulesets/1", json!({ "bypass_actors": [{ "actor_type": "RepositoryRole", "actor_id": 5 }] })),
            "OPEN bypass",
        ),
        (good().edit("  workflow_run:", "  pull_request:\n  workflow_run:"), "OPEN launcher"),
        (good().edit(&format!("@{commit}"), "@v1"), "OPEN pinned"),
        (good().set(RULES, json!([rules_requiring("holdout", app(), true)[1]])), "OPEN launcher"),
        (good().set("rulesets/7", json!({ "bypass_actors": [{}] })), "OPEN launcher"),
        (good().set(OWNERS, json!("/src/ @acme/maintainers")), "unknown launcher"),
        (good().set(OWNERS, json!("* @acme/maintainers\n*.yml")), "unknown launcher"),
        (good().edit("app-id:", "branch: ${{ github.base_ref }}\n      app-id:"), "OPEN base"),
        (good().edit("app-id:", "branch: other\n      app-id:"), "OPEN base"),
        (
            good().set("contents/.github/workflows/deploy.yml", json!("jobs: {a: {environment: {name: Holdout}}}")),
            "unknown keys",
        ),
        (good().edit("secrets.HOLDOUT_PLAN_KEY", "vars.KEY"), "OPEN keys"),
        (good().edit("holdout.yml@", "other.yml@"), "unknown job"),
        (good().edit("      app-id:", "      runs-on: self-hosted\n      app-id:"), "OPEN runner"),
        (good().edit("      app-id:", "      runs-on: ubuntu-large\n      app-id:"), "unknown runner"),
        (good().edit("HOLDOUT_PLAN_KEY: ${{ secrets.", "HOLDOUT_SHARD_KEY: ${{ vars."), "OPEN keys"),
        (good().edit("environment: holdout", ""), "OPEN keys"),
        (good().set("environments/holdout", json!({ "deployment_branch_policy": null })), "OPEN keys"),
        (
            good().set(POLICIES, json!({ "branch_policies": [{ "name": "main" }, { "name": "gh-readonly-queue/*" }] })),
            "OPEN keys",
        ),
        (good().set(POLICIES, json!({ "branch_policies": [{ "name": "main", "type": "tag" }] })), "OPEN keys"),
        (
            good().set("actions/organization-secrets", json!({ "secrets": [{ "name": "HOLDOUT_PLAN_KEY" }] })),
            "OPEN keys",
        ),
    ] {
        repository.assert_audit(&[], expected);
    }
    let in_variable = || good().edit("\"123456\"", "${{ vars.APP }}");
    in_variable().assert_audit(&[], "unknown source");
    in_variable().assert_audit(&["--app-id", "123456"], "");
    good().assert_audit(&["--app-id", "99"], "OPEN source");
    // The launcher and its keys are on the default branch, whichever branch is protected.
    let release = good()
        .edit("app-id:", "branch: release\n      app-id:")
        .set(
            "rules/branches/release",
            rules_requiring("holdout", app(), true),
        );
    release
        .set(RULES, json!([]))
        .assert_audit(&["--branch", "release"], "OPEN launcher");
}

#[test]
fn what_cannot_be_seen_is_unknown_and_never_fine() {
    let launcher = "unknown launcher, unknown skip, unknown pinned, unknown base, unknown job, unknown runner, unknown keys";
    for (repository, expected) in [
        (
            good().set("rulesets/1", json!({ "id": 1 })),
            "unknown bypass",
        ),
        (good().set("actions/secrets", json!(403)), "unknown keys"),
        (
            good().set("environments/holdout", json!(404)),
            "unknown keys",
        ),
        (
            good().set(RULES, json!(403)),
            "unknown required, unknown fresh, unknown launcher",
        ),
        (
            good()
                .set(RULES, json!([]))
                .set("branches/main", json!({ "protected": true })),
            "unknown required, unknown fresh, unknown launcher",
        ),
        (
            good().set(LAUNCHER, json!(403)),
            &format!("unknown source, {launcher}"),
        ),
        (
            good().edit("jobs:", "jobs: ["),
            &format!("unknown source, {launcher}"),
        ),
    ] {
        repository.assert_audit(&[], expected);
    }
    let (code, said) = protect(&good().set("", json!(404)).serve(), &[]);
    assert!(code == 2 && said.contains("cannot be read"), "{said}");
}

#[test]
fn classic_protection_is_read_too() {
    let status = json!({ "strict": true, "checks": [{ "context": "holdout", "app_id": 123_456 }] });
    let classic = |admins| {
        good()
            .set(RULES, json!([]))
            .set(CLASSIC, json!({ "required_status_checks": status, "required_pull_request_reviews": { "required_approving_review_count": 1 }, "enforce_admins": { "enabled": admins } }))
    };
    classic(true).assert_audit(&[], "");
    classic(false).assert_audit(&[], "OPEN bypass, OPEN launcher");
    // Two weak rules do not add up to a strong one.
    classic(false)
        .set(RULES, rules_requiring("holdout", Value::Null, true))
        .assert_audit(&[], "OPEN source");
    let partial = json!({ "protected": true, "protection": { "enabled": true, "required_status_checks": { "checks": status["checks"] } } });
    good()
        .set(RULES, json!([]))
        .set("branches/main", partial)
        .assert_audit(&[], "unknown bypass, unknown fresh, unknown launcher");
}

#[test]
fn a_required_check_that_no_pull_request_gets_is_not_fine() {
    let rules = rules_requiring("holdout / oracle", json!(123_456), true);
    let leftover = rules[1].clone();
    good()
        .set(RULES, rules)
        .assert_audit(&[], "unknown required");
    let mut both = rules_requiring("holdout", json!(123_456), true);
    both.as_array_mut().unwrap().push(leftover);
    good()
        .set(RULES, both)
        .assert_audit(&[], "unknown required");
}

#[test]
fn the_other_launchers_are_shown_for_what_they_are() {
    let own_check = |name, context| {
        good()
            .set(LAUNCHER, example(name))
            .set(RULES, rules_requiring(context, json!(15368), true))
    };
    let by_review = "OPEN source, OPEN launcher, OPEN keys";
    own_check("review-only", "holdout / oracle").assert_audit(&[], by_review);
    let action = || own_check("action-only", "oracle");
    action().assert_audit(&[], by_review);
    for (old, new, point) in [
        (
            "    runs-on:",
            "    needs: build\n    runs-on:",
            "OPEN skip",
        ),
        (
            "      - uses: OWNER",
            "      - continue-on-error: true\n        uses: OWNER",
            "OPEN skip",
        ),
        (
            "      - uses: OWNER",
            "      - run: npm ci\n      - uses: OWNER",
            "OPEN job",
        ),
        ("ubuntu-24.04", "[self-hosted, linux]", "OPEN runner"),
    ] {
        action().edit(old, new).assert_audit(
            &[],
            &by_review.replace("OPEN keys", &format!("{point}, OPEN keys")),
        );
    }

    let organisation = |workflow: Value| {
        let rule = json!({ "type": "workflows", "ruleset_id": 1, "parameters": { "workflows": [workflow] } });
        good()
            .set(RULES, json!([rule, { "type": "merge_queue" }]))
            .set(
                "/repositories/9",
                json!({ "full_name": "acme/checks", "default_branch": "main" }),
            )
            .set(
                "/repos/acme/checks/contents/holdout.yml",
                example("organisation-rule"),
            )
    };
    organisation(json!({ "repository_id": 9, "path": "holdout.yml", "sha": "a" }))
        .assert_audit(&[], "OPEN keys");
    organisation(json!({ "repository_id": 9, "path": "holdout.yml" }))
        .assert_audit(&[], "unknown launcher, OPEN keys");
}

#[test]
fn apply_creates_or_updates_only_its_own_ruleset() {
    let printed: Value = serde_json::from_str(&succeed(holdout().args([
        "protect",
        "acme/widget",
        "--print",
        "--app-id",
        "123456",
    ])))
    .unwrap();
    let mut active = printed["rules"].clone();
    active[0]["ruleset_id"] = json!(1);
    active.as_array_mut().unwrap().push(review_rule());
    good().set(RULES, active).assert_audit(&[], "");

    let others = [
        json!({ "id": 2, "name": "holdout", "source_type": "Repository" }),
        json!({ "id": 3, "name": printed["name"], "source_type": "Organization" }),
    ];
    let with_own = json!([others[0], others[1], { "id": 4, "name": printed["name"], "source_type": "Repository" }]);
    let writes = |repository: Repository, flags: &[&str]| {
        let github = repository.set("rulesets/4", printed.clone()).serve();
        let (code, _) = protect(&github, flags);
        let requests = github.state().requests.clone();
        let mut writes = Vec::new();
        for request in requests.iter().filter(|request| request.method != "GET") {
            assert_eq!(request.json(), printed);
            let path = request.path.replace("/api/v3/repos/acme/widget", "");
            writes.push(format!("{} {}", request.method, path));
        }
        (code, writes.join(","))
    };
    let as_app = ["--apply", "--app-id", "123456"];
    assert_eq!(
        writes(good().set("rulesets", json!(others)), &as_app),
        (0, "POST /rulesets".to_owned())
    );
    assert_eq!(
        writes(good().set("rulesets", with_own.clone()), &as_app),
        (0, "PUT /rulesets/4".to_owned())
    );
    assert_eq!(
        writes(good().set("rulesets", with_own.clone()), &[]),
        (0, String::new())
    );
    let own_check = good().set(LAUNCHER, example("review-only"));
    assert_eq!(
        writes(own_check.set("rulesets", with_own), &["--apply"]),
        (2, String::new())
    );
    for flags in [&["--apply"][..], &["--apply", "--app-id", "99"]] {
        assert_eq!(
            writes(good().set("rulesets", json!([])), flags),
            (2, String::new())
        );
    }
    assert_eq!(
        writes(
            good()
                .set("rulesets", json!([]))
                .set("contents/.github/workflows", json!([])),
            &as_app
        ),
        (2, String::new())
    );
}

#[test]
fn the_suites_check_is_required_on_request_and_never_stands_in_for_the_oracles() {
    let both = |contexts: &[&str]| {
        let rules = contexts
            .iter()
            .map(|context| rules_requiring(context, json!(15368), true)[1].clone());
        good()
            .set(LAUNCHER, example("both-checks"))
            .set(RULES, rules.chain([review_rule()]).collect())
    };
    let oracle = "holdout / oracle";
    let suite = "holdout-verify / oracle";
    let point = |contexts: &[&str], flags: &[&str], name: &str| {
        let (_, said) = protect(&both(contexts).serve(), flags);
        said.lines()
            .find(|line| line.split_whitespace().nth(1) == Some(name))
            .map(str::to_owned)
            .unwrap_or_default()
    };
    assert!(point(&[oracle], &[], "required").starts_with("fine"));
    assert!(point(&[suite], &[], "required").starts_with("OPEN"));
    assert!(point(&[suite], &["--check", suite], "required").starts_with("OPEN"));
    assert_eq!(point(&[oracle], &[], "verify"), "");
    let [missing, present] =
        [&[oracle][..], &[oracle, suite]].map(|all| point(all, &["--with-verify"], "verify"));
    assert!(
        missing.starts_with("OPEN") && !present.is_empty() && missing != present,
        "{missing}\n{present}"
    );

    let github = both(&[]).set("rulesets", json!([])).serve();
    protect(&github, &["--apply", "--with-verify"]);
    let posted = github
        .state()
        .requests
        .iter()
        .find(|request| request.method == "POST")
        .unwrap()
        .json();
    let required =
        [oracle, suite].map(|context| json!({ "context": context, "integration_id": 15368 }));
    assert_eq!(
        posted["rules"][0]["parameters"]["required_status_checks"],
        json!(required)
    );
}

#[test]
fn the_workflow_for_comments_is_audited() {
    let path = "contents/.github/workflows/deploy.yml";
    let text = example("comments").as_str().unwrap().to_owned();
    let repository = good().set(path, text.clone().into());
    assert!(
        protect(&repository.serve(), &[])
            .1
            .contains("each withdrawal")
    );
    for (old, new, expected) in [
        ("name: rerun", "name: again", ""),
        (", deleted", "", "OPEN comments"),
        (
            "  issue_comment:",
            "  pull_request_review:\n  issue_comment:",
            "OPEN comments",
        ),
        (
            "    steps:",
            "    steps:\n      - run: make",
            "OPEN comments",
        ),
        ("@0000", "@main #", "OPEN comments"),
        ("actions: write", "actions: read", "OPEN comments"),
        ("|| contains", "&& contains", "unknown comments"),
    ] {
        good()
            .set(path, text.replace(old, new).into())
            .assert_audit(&[], expected);
    }
}

#[test]
fn an_organisation_is_audited_repository_by_repository() {
    let audit = |others: Value| {
        let mut listed = vec![
            json!({ "full_name": "acme/widget" }),
            json!({ "full_name": "acme/old", "archived": true }),
        ];
        listed.extend(
            others
                .as_array()
                .unwrap()
                .iter()
                .map(|name| json!({ "full_name": name })),
        );
        let github = Repository::with_app_launcher()
            .set("/orgs/acme/repos", listed.into())
            .set("/repos/acme/bare", json!({ "default_branch": "main" }))
            .set("/repos/acme/bare/rules/branches/main", json!([]))
            .set(
                "/repos/acme/bare/branches/main",
                json!({ "protected": false }),
            )
            .serve();
        let mut command = holdout();
        command
            .args(["protect", "acme", "--api-url", &github.url()])
            .env("GH_TOKEN", "ghs_admin");
        let output = command.output().unwrap();
        (
            output.status.code().unwrap(),
            String::from_utf8(output.stdout).unwrap(),
        )
    };
    let (code, said) = audit(json!([]));
    assert!(
        code == 0 && said.starts_with("fine     acme/widget\n") && !said.contains("old"),
        "{said}"
    );
    let (code, said) = audit(json!(["acme/bare"]));
    assert!(
        code == 1 && said.contains("OPEN     acme/bare\n  | holdout is not set up here"),
        "{said}"
    );
    let (code, said) = audit(json!(["acme/gone", "acme/bare"]));
    assert!(
        code == 2 && said.contains("unknown  acme/gone") && said.contains("1 of the 3"),
        "{said}"
    );
}

#[test]
fn an_organisation_gets_a_rule_only_where_its_check_will_come() {
    for (flags, writes) in [
        (["--check=holdout", "--app-id=123456"], 1),
        (["--check=other", "--app-id=123456"], 0),
        (["--check=holdout", "--app-id=99"], 0),
    ] {
        let github = good()
            .set("/orgs/acme/repos", json!([{ "full_name": "acme/widget" }]))
            .set("rulesets", json!([]))
            .serve();
        let mut command = holdout();
        command.args(["protect", "acme", "--apply", "--api-url", &github.url()]);
        command
            .args(flags)
            .env("GH_TOKEN", "ghs_admin")
            .output()
            .unwrap();
        assert_eq!(github.count("POST", "/rulesets"), writes, "{flags:?}");
    }
}

#[test]
fn code_owners_outside_the_github_folder_must_own_their_own_file() {
    for (text, expected) in [
        ("* @acme/all", ""),
        ("/.github/ @acme/all", "unknown launcher"),
    ] {
        let mut repository =
            Repository::with_app_launcher().set("contents/CODEOWNERS", json!(text));
        repository.0.remove(OWNERS);
        repository.assert_audit(&[], expected);
    }
}
