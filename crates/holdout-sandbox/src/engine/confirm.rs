//! Holds the profile that the engine reports for a container against the one that was declared.

use std::collections::BTreeSet;

use serde_json::Value;

/// Settings that open the sandbox, and that no profile declares.
const NEVER_SET: &str = "Binds CapAdd Cgroup DeviceCgroupRules DeviceRequests Devices ExtraHosts GroupAdd Links \
    OomKillDisable PidMode PortBindings Privileged PublishAllPorts Sysctls UTSMode UsernsMode VolumesFrom";

/// The names of the settings that differ. `env` is every variable that the container should have.
pub(super) fn difference(
    declared: &Value,
    env: &BTreeSet<String>,
    reported: &Value,
) -> Option<String> {
    let (config, host) = (&reported["Config"], &reported["HostConfig"]);
    let fields = |object: &Value| object.as_object().cloned().unwrap_or_default();
    let mut wrong = Vec::new();
    for (key, value) in fields(declared) {
        let is_equal = match key.as_str() {
            "HostConfig" | "Labels" => true,
            "Image" => value == reported["Image"],
            "Env" => {
                items(&config["Env"])
                    .iter()
                    .filter_map(Value::as_str)
                    .map(str::to_owned)
                    .collect::<BTreeSet<_>>()
                    == *env
            }
            _ => covers(&value, &config[&key]),
        };
        wrong.extend((!is_equal).then_some(key));
    }
    for (key, value) in fields(&declared["HostConfig"]) {
        let is_equal = match key.as_str() {
            // The engine may add limits of its own.
            "Ulimits" => items(&value)
                .iter()
                .all(|limit| items(&host[&key]).contains(limit)),
            "Tmpfs" => value == host[&key],
            _ => covers(&value, &host[&key]),
        };
        wrong.extend((!is_equal).then_some(key));
    }
    wrong.extend(
        NEVER_SET
            .split(' ')
            .filter(|key| !is_unset(&host[key]))
            .map(str::to_owned),
    );
    wrong.extend(
        ["MaskedPaths", "ReadonlyPaths"]
            .into_iter()
            .filter(|key| is_unset(&host[key]))
            .map(str::to_owned),
    );
    wrong.extend(
        ["Cmd", "Tty"]
            .into_iter()
            .filter(|key| !is_unset(&config[key]))
            .map(str::to_owned),
    );
    // Some engines list the folders in memory among the mounts.
    let in_memory = fields(&declared["HostConfig"]["Tmpfs"]);
    let is_in_memory = |mount: &Value| {
        mount["Destination"]
            .as_str()
            .is_some_and(|place| in_memory.contains_key(place))
    };
    let volumes = items(&reported["Mounts"])
        .iter()
        .filter(|mount| !is_in_memory(mount));
    let wanted = items(&declared["HostConfig"]["Mounts"]).iter();
    let is_same = volumes
        .map(|mount| (&mount["Name"], &mount["Destination"], mount["RW"] != true))
        .eq(wanted.map(|mount| {
            (
                &mount["Source"],
                &mount["Target"],
                mount["ReadOnly"] == true,
            )
        }));
    wrong.extend((!is_same).then(|| "Mounts".to_owned()));
    wrong.sort();
    wrong.dedup();
    (!wrong.is_empty()).then(|| wrong.join(" and "))
}

/// The engine leaves out what is false or empty, and adds defaults to an object.
fn covers(declared: &Value, reported: &Value) -> bool {
    match (declared, reported) {
        (Value::Object(fields), _) => fields
            .iter()
            .all(|(key, value)| covers(value, &reported[key])),
        (Value::Array(ours), Value::Array(theirs)) => {
            ours.len() == theirs.len()
                && ours
                    .iter()
                    .zip(theirs)
                    .all(|(ours, theirs)| covers(ours, theirs))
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

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
