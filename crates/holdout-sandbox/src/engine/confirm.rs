//! Compares the settings that the engine reports for a container with those that were declared, so
//! that a verdict rests on what was observed and not on what was asked for.
//!
//! Both are the engine's JSON: the body of the request that created the container, and the response
//! to inspecting it.

use std::collections::BTreeSet;

use serde_json::Value;

/// The settings under `HostConfig` that would open the sandbox, and that no profile declares.
const NEVER_SET_ON_HOST: [&str; 18] = [
    "Binds",
    "CapAdd",
    "Cgroup",
    "DeviceCgroupRules",
    "DeviceRequests",
    "Devices",
    "ExtraHosts",
    "GroupAdd",
    "Links",
    "OomKillDisable",
    "PidMode",
    "PortBindings",
    "Privileged",
    "PublishAllPorts",
    "Sysctls",
    "UTSMode",
    "UsernsMode",
    "VolumesFrom",
];
/// The settings under `HostConfig` with which the engine itself protects parts of `/proc` and
/// `/sys`.
const ALWAYS_SET_ON_HOST: [&str; 2] = ["MaskedPaths", "ReadonlyPaths"];
/// The settings under `Config` that would add words to the command, or merge its two streams.
const NEVER_SET_IN_CONFIG: [&str; 2] = ["Cmd", "Tty"];

/// Gives the names of the settings that differ, sorted. `env` is every variable that the container
/// should have.
pub(super) fn differing_settings<'a>(
    declared: &'a Value,
    env: &BTreeSet<String>,
    reported: &Value,
) -> Vec<&'a str> {
    let config = &reported["Config"];
    let host_config = &reported["HostConfig"];
    let mut differing = BTreeSet::new();

    for (key, value) in fields(declared) {
        let agrees = match key.as_str() {
            // `HostConfig` is compared below, and labels are no part of the lock-down.
            "HostConfig" | "Labels" => true,
            "Image" => *value == reported["Image"],
            "Env" => strings(&config["Env"]) == *env,
            _ => is_reported(value, &config[key]),
        };
        if !agrees {
            differing.insert(key.as_str());
        }
    }
    for (key, value) in fields(&declared["HostConfig"]) {
        if !host_setting_agrees(key, value, &host_config[key]) {
            differing.insert(key.as_str());
        }
    }

    for key in NEVER_SET_ON_HOST {
        if !is_unset(&host_config[key]) {
            differing.insert(key);
        }
    }
    for key in ALWAYS_SET_ON_HOST {
        if is_unset(&host_config[key]) {
            differing.insert(key);
        }
    }
    for key in NEVER_SET_IN_CONFIG {
        if !is_unset(&config[key]) {
            differing.insert(key);
        }
    }
    if reported_mounts(reported, declared) != declared_mounts(declared) {
        differing.insert("Mounts");
    }
    Vec::from_iter(differing)
}

fn host_setting_agrees(key: &str, declared: &Value, reported: &Value) -> bool {
    match key {
        // The engine may add limits of its own.
        "Ulimits" => items(declared)
            .iter()
            .all(|limit| items(reported).contains(limit)),
        "Tmpfs" => declared == reported,
        _ => is_reported(declared, reported),
    }
}

/// What must agree of a mount. A request and a response have different keys for it.
#[derive(PartialEq)]
struct VolumeMount<'a> {
    volume: &'a Value,
    folder: &'a Value,
    is_read_only: bool,
}

fn declared_mounts(declared: &Value) -> Vec<VolumeMount<'_>> {
    let mounts = items(&declared["HostConfig"]["Mounts"])
        .iter()
        .map(|mount| VolumeMount {
            volume: &mount["Source"],
            folder: &mount["Target"],
            is_read_only: mount["ReadOnly"] == true,
        })
        .collect();
    sorted_by_folder(mounts)
}

/// Gives the mounts that the container has, without the declared folders in memory, which only some
/// engines list among them.
fn reported_mounts<'a>(reported: &'a Value, declared: &Value) -> Vec<VolumeMount<'a>> {
    let in_memory = &declared["HostConfig"]["Tmpfs"];
    let mut mounts = Vec::new();
    for mount in items(&reported["Mounts"]) {
        let folder = &mount["Destination"];
        let is_in_memory = folder
            .as_str()
            .is_some_and(|folder| in_memory.get(folder).is_some());
        if !is_in_memory {
            mounts.push(VolumeMount {
                volume: &mount["Name"],
                folder,
                is_read_only: mount["RW"] != true,
            });
        }
    }
    sorted_by_folder(mounts)
}

/// Sorts mounts, because the engine lists them in any order.
fn sorted_by_folder(mut mounts: Vec<VolumeMount<'_>>) -> Vec<VolumeMount<'_>> {
    mounts.sort_by_key(|mount| mount.folder.as_str());
    mounts
}

/// Whether the report has all that was declared. The two need not be equal, because the engine
/// leaves out what is false or empty, and adds defaults to an object.
fn is_reported(declared: &Value, reported: &Value) -> bool {
    match (declared, reported) {
        (Value::Object(fields), _) => fields
            .iter()
            .all(|(key, value)| is_reported(value, &reported[key])),
        (Value::Array(declared), Value::Array(reported)) => {
            declared.len() == reported.len()
                && declared
                    .iter()
                    .zip(reported)
                    .all(|(declared, reported)| is_reported(declared, reported))
        }
        _ => declared == reported || (is_unset(declared) && reported.is_null()),
    }
}

fn is_unset(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        _ => false,
    }
}

fn fields(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn strings(list: &Value) -> BTreeSet<String> {
    items(list)
        .iter()
        .filter_map(Value::as_str)
        .map(str::to_owned)
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{declared_mounts, reported_mounts};

    #[test]
    fn mounts_may_be_listed_in_any_order_but_not_be_swapped() {
        let declared = json!({"HostConfig": {"Mounts": [
            {"Source": "tree", "Target": "/workspace", "ReadOnly": true},
            {"Source": "share", "Target": "/shared", "ReadOnly": false},
        ]}});
        let agrees = |at_shared: &str, at_workspace: &str| {
            let reported = json!({"Mounts": [
                {"Name": at_shared, "Destination": "/shared", "RW": true},
                {"Name": at_workspace, "Destination": "/workspace", "RW": false},
            ]});
            reported_mounts(&reported, &declared) == declared_mounts(&declared)
        };
        assert!(agrees("share", "tree"));
        assert!(!agrees("tree", "share"));
    }
}
