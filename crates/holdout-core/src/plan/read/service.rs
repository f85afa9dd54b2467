//! Reads the key `service`, with its side containers and its stubs.

use std::collections::BTreeSet;
use std::time::Duration;

use holdout_protocol::http::{
    Message, Response, Service, SideContainer, Stub, StubReply, template,
};
use holdout_protocol::setting::{Isolation, Limits};

use super::node::{DocNode, Read};
use super::{request, setup, values};
use crate::plan::limits::MAX_SECONDS;
use crate::plan::paths::is_plain_path;

const DEFAULT_READY_TIMEOUT: Duration = Duration::from_secs(60);
/// The official images of PostgreSQL, MySQL, Redis and MongoDB give their servers this user.
const DEFAULT_SIDE_USER: i64 = 999;
const MAX_SIDES: usize = 8;
const NAME_RULE: &str = "a name has only letters, digits, _ and -";

const KEYS: &[&str] = &[
    "command",
    "port",
    "ready",
    "ready_timeout_secs",
    "setup",
    "reset",
    "with",
    "stubs",
];
const SIDE_KEYS: &[&str] = &[
    "image", "command", "env", "ready", "port", "reset", "user", "writable", "limits",
];
const REPLY_KEYS: &[&str] = &[
    "method", "path", "times", "status", "headers", "json", "text", "bytes",
];

/// `isolation` and `limits` are the plan's.
pub(super) fn read(node: &DocNode<'_>, isolation: Isolation, limits: Limits) -> Read<Service> {
    node.allow_keys(KEYS)?;
    let sides = node.optional("with", |object| sides(object, limits))?;
    let setup = node.optional("setup", |list| list.list(values::command))?;
    let ready_timeout = node.optional("ready_timeout_secs", |it| it.seconds(MAX_SECONDS))?;
    let service = Service {
        command: values::command(&node.required("command")?)?,
        port: port(&node.required("port")?)?,
        ready: node.optional("ready", plain_path)?,
        ready_timeout: ready_timeout.unwrap_or(DEFAULT_READY_TIMEOUT),
        setup: setup.unwrap_or_default(),
        reset: node.optional("reset", values::command)?,
        sides: sides.unwrap_or_default(),
        stubs: node.optional("stubs", stubs)?.unwrap_or_default(),
    };
    node.ensure(
        !service.has_reset() || isolation == Isolation::Process,
        "reset is a quick way to give each case new data, and needs isolation: process",
    )?;
    let of_sides = service.sides.iter().flat_map(|side| side.port);
    let mut others = service.stubs.iter().map(|stub| stub.port).chain(of_sides);
    let mut ports = BTreeSet::from([service.port]);
    node.ensure(
        others.all(|port| ports.insert(port)),
        "the service, its side containers and its stubs share localhost, so each needs another port",
    )?;
    Ok(service)
}

/// Reads the list of what the stub with this name answers.
pub(super) fn stub_replies(list: &DocNode<'_>, stub: &str) -> Read<Vec<StubReply>> {
    list.list(|node| {
        node.allow_keys(REPLY_KEYS)?;
        let times = node.optional("times", |it| it.integer(1..=10_000))?;
        Ok(StubReply {
            stub: stub.to_owned(),
            method: node.optional("method", request::method)?,
            path: node.optional("path", plain_path)?,
            times: times.map(|times| times as usize),
            response: response(node)?,
        })
    })
}

fn response(reply: &DocNode<'_>) -> Read<Response> {
    let mut message = Message::default();
    for (name, value) in reply
        .optional("headers", request::headers)?
        .unwrap_or_default()
    {
        message.headers.push((name.to_ascii_lowercase(), value));
    }
    match request::only_key(reply, &["json", "text", "bytes"])? {
        Some(("json", node)) => {
            message.body = request::json(&node)?.to_json().into();
            message.add_if_absent("content-type", "application/json".to_owned());
        }
        Some((_, node)) => message.body = values::bytes(&node)?,
        None => {}
    }
    let status = reply.optional("status", |it| it.integer(200..=599))?;
    Ok(Response {
        status: status.unwrap_or(200) as u16,
        message,
    })
}

fn sides(object: &DocNode<'_>, limits: Limits) -> Read<Vec<SideContainer>> {
    let read = |node: &DocNode<'_>| side(node, limits);
    let named = values::named_entries(object, template::is_name, NAME_RULE, read)?;
    object.ensure(
        named.len() <= MAX_SIDES,
        "there is a limit of 8 side containers",
    )?;
    let with_name = |(name, side)| SideContainer { name, ..side };
    Ok(named.into_iter().map(with_name).collect())
}

fn side(node: &DocNode<'_>, limits: Limits) -> Read<SideContainer> {
    node.allow_keys(SIDE_KEYS)?;
    node.ensure(
        node.has("ready") || node.has("port"),
        "it needs a ready command or a port, so that holdout can tell when it has started",
    )?;
    let user = node.optional("user", |it| it.integer(1..=65_534))?;
    let writable = node.optional("writable", |list| list.list(writable_folder))?;
    Ok(SideContainer {
        name: String::new(),
        image: values::pinned_image(&node.required("image")?)?,
        command: node.optional("command", values::command)?,
        env: node.optional("env", values::env)?.unwrap_or_default(),
        ready: node.optional("ready", values::command)?,
        port: node.optional("port", port)?,
        reset: node.optional("reset", values::command)?,
        user: user.unwrap_or(DEFAULT_SIDE_USER) as u64,
        writable: writable.unwrap_or_default(),
        limits: node.optional("limits", setup::limits)?.unwrap_or(limits),
    })
}

fn writable_folder(node: &DocNode<'_>) -> Read<String> {
    let folder = node.string()?;
    let is_free = |path: &str| {
        let top = path.split('/').next().unwrap_or_default();
        let is_one_word = !path.contains(char::is_whitespace);
        is_plain_path(path) && is_one_word && !["dev", "proc", "sys", "workspace"].contains(&top)
    };
    node.ensure(
        folder.strip_prefix('/').is_some_and(is_free),
        "it must be an absolute path with no space, outside /dev, /proc, /sys and /workspace",
    )?;
    Ok(folder)
}

fn stubs(object: &DocNode<'_>) -> Read<Vec<Stub>> {
    let mut stubs = Vec::new();
    for (key, node) in object.entries()? {
        let name = key.lossy().into_owned();
        node.ensure(template::is_name(&name), NAME_RULE)?;
        node.allow_keys(&["port", "replies"])?;
        let replies = node.optional("replies", |list| stub_replies(list, &name))?;
        stubs.push(Stub {
            port: port(&node.required("port")?)?,
            replies: replies.unwrap_or_default(),
            name,
        });
    }
    Ok(stubs)
}

fn port(node: &DocNode<'_>) -> Read<u16> {
    Ok(node.integer(1..=65_535)? as u16)
}

fn plain_path(node: &DocNode<'_>) -> Read<String> {
    let path = node.string()?;
    node.ensure(
        path.starts_with('/'),
        "it must be a path that starts with /",
    )?;
    Ok(path)
}
