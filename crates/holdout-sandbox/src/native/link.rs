//! Gives orders to the native worker of one container, and keeps what it has reported.
//!
//! The code under test may have written any frame, so all that is kept here has a limit.

use std::collections::{HashMap, VecDeque};
use std::io::{self, ErrorKind};
use std::sync::Arc;

use bytes::Bytes;
use holdout_protocol::question::VALUE_BYTES;
use holdout_protocol::text::ForeignText;
use tokio::sync::{mpsc, watch};

use super::connection::{Connection, Incoming};
use super::frames::{Frame, Kind, encode};

/// The most bytes that one connection may bring. It leaves room for the framing of a whole body.
const CONNECTION_BYTES: usize = 4 * VALUE_BYTES;
/// What a piece of data counts for beside its bytes, because the host has to keep each apart.
const PIECE_BYTES: usize = 64;
/// The most connections at a time. Any more are closed at once.
const MAX_CONNECTIONS: usize = 64;

/// A handle on one worker. Its methods make progress only while its relay is being served.
#[derive(Clone)]
pub(crate) struct Link {
    orders: mpsc::UnboundedSender<Vec<u8>>,
    state: Arc<watch::Sender<State>>,
}

/// An order that ends with an exit code.
#[derive(Clone, Copy)]
pub(crate) struct Process(u32);

#[derive(Default)]
struct State {
    has_greeted: bool,
    /// Whether the worker has ended, or has sent something that is no frame.
    is_gone: bool,
    latest_id: u32,
    /// The exit code of each order, or `None` while it has not ended.
    exits: HashMap<u32, Option<i64>>,
    inboxes: HashMap<u32, Inbox>,
    /// The ID and the port of each connection that the worker has accepted, and nobody has taken.
    accepted: VecDeque<(u32, u16, Incoming)>,
    log: ForeignText,
}

struct Inbox {
    /// It is `None` once the other side has sent all.
    sender: Option<mpsc::UnboundedSender<io::Result<Bytes>>>,
    received: usize,
}

impl Link {
    pub(super) fn new(orders: mpsc::UnboundedSender<Vec<u8>>) -> Self {
        Self {
            orders,
            state: Arc::new(watch::Sender::default()),
        }
    }

    /// Waits for the worker to start. Gives whether it did.
    pub(crate) async fn greeted(&self) -> bool {
        self.until(|state| state.has_greeted).await;
        !self.is_gone()
    }

    pub(crate) fn run(&self, folder: &str, command: &[String]) -> Process {
        self.order(Kind::Run, &format!("{folder}\0{}", command.join("\0")))
    }

    /// Kills every process of the container, and empties these folders.
    pub(crate) fn clear(&self, folders: &[String]) -> Process {
        self.change(|state| {
            state.exits.clear();
            state.inboxes.clear();
            state.accepted.clear();
        });
        self.order(Kind::Clear, &folders.join("\0"))
    }

    pub(crate) fn copy(&self, from: &str, to: &str) -> Process {
        self.order(Kind::Copy, &format!("{from}\0{to}"))
    }

    pub(crate) fn listen(&self, port: u16) -> Process {
        self.order(Kind::Listen, &port.to_string())
    }

    /// Tries a port. The exit code is 0 if it is open.
    pub(crate) fn knock(&self, port: u16) -> Process {
        self.order(Kind::Knock, &port.to_string())
    }

    /// Waits for an order to end. Gives its exit code, or `None` if the worker is gone.
    pub(crate) async fn ended(&self, process: Process) -> Option<i64> {
        self.until(|state| state.exit_of(process).is_some()).await;
        self.state.borrow().exit_of(process)
    }

    pub(crate) fn has_ended(&self, process: Process) -> bool {
        let state = self.state.borrow();
        state.is_gone || state.exit_of(process).is_some()
    }

    /// Connects to a port in the pod. If that is closed, the first read says so.
    pub(crate) fn connect(&self, port: u16) -> Connection {
        let (id, incoming) = self.change(|state| {
            let id = state.new_id();
            (id, state.open(id))
        });
        self.send(Kind::Connect, id, port.to_string().as_bytes());
        Connection::new(self.clone(), id, incoming)
    }

    /// Waits for a connection to a port that the worker listens on, and gives it with that port.
    pub(crate) async fn accept(&self) -> (u16, Connection) {
        self.until(|state| !state.accepted.is_empty()).await;
        match self.change(|state| state.accepted.pop_front()) {
            Some((id, port, incoming)) => (port, Connection::new(self.clone(), id, incoming)),
            None => std::future::pending().await,
        }
    }

    /// Gives what the container's processes have printed since the last time.
    pub(crate) fn take_log(&self) -> ForeignText {
        self.change(|state| std::mem::take(&mut state.log))
    }

    pub(crate) fn add_to_log(&self, bytes: &[u8]) {
        self.change(|state| state.log.push_keeping_end(bytes));
    }

    pub(crate) fn is_gone(&self) -> bool {
        self.state.borrow().is_gone
    }

    pub(super) fn mark_gone(&self) {
        self.change(|state| {
            state.is_gone = true;
            for inbox in state.inboxes.values_mut() {
                inbox.fail(ErrorKind::ConnectionAborted);
            }
        });
    }

    pub(super) fn close(&self, id: u32) {
        self.change(|state| state.inboxes.remove(&id));
        self.send(Kind::Closed, id, b"");
    }

    pub(super) fn send(&self, kind: Kind, id: u32, payload: &[u8]) {
        // The relay outlives every use of its link.
        let _ = self.orders.send(encode(kind, id, payload));
    }

    pub(super) fn receive(&self, frame: Frame) {
        let is_full = self.state.borrow().inboxes.len() >= MAX_CONNECTIONS;
        if frame.kind == Kind::Accepted && is_full {
            self.send(Kind::Closed, frame.id, b"");
        } else {
            self.change(|state| state.receive(frame));
        }
    }

    fn order(&self, kind: Kind, payload: &str) -> Process {
        let id = self.change(|state| {
            let id = state.new_id();
            state.exits.insert(id, None);
            id
        });
        self.send(kind, id, payload.as_bytes());
        Process(id)
    }

    /// Waits until the condition holds, or the worker is gone.
    async fn until(&self, holds: impl Fn(&State) -> bool) {
        let mut changes = self.state.subscribe();
        let _ = changes.wait_for(|it| it.is_gone || holds(it)).await;
    }

    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut result = None;
        self.state.send_modify(|state| result = Some(change(state)));
        result.unwrap_or_else(|| unreachable!("send_modify always calls its closure"))
    }
}

impl State {
    fn new_id(&mut self) -> u32 {
        self.latest_id += 1;
        self.latest_id
    }

    fn exit_of(&self, process: Process) -> Option<i64> {
        *self.exits.get(&process.0)?
    }

    fn open(&mut self, id: u32) -> Incoming {
        let (sender, incoming) = mpsc::unbounded_channel();
        let mut inbox = Inbox {
            sender: Some(sender),
            received: 0,
        };
        if self.is_gone {
            inbox.fail(ErrorKind::ConnectionAborted);
        }
        self.inboxes.insert(id, inbox);
        incoming
    }

    fn receive(&mut self, frame: Frame) {
        match (frame.kind, self.inboxes.get_mut(&frame.id)) {
            (Kind::Hello, _) => self.has_greeted = true,
            (Kind::Output, _) => self.log.push_keeping_end(&frame.payload),
            (Kind::Exited, _) => {
                if let Some(exit) = self.exits.get_mut(&frame.id) {
                    *exit = frame.number();
                }
            }
            (Kind::Accepted, None) => {
                let incoming = self.open(frame.id);
                let port = frame.number().unwrap_or(0);
                self.accepted.push_back((frame.id, port, incoming));
            }
            (Kind::Data, Some(inbox)) => inbox.add(frame.payload),
            (Kind::Refused, Some(inbox)) => inbox.fail(ErrorKind::ConnectionRefused),
            (Kind::Closed, Some(inbox)) => inbox.sender = None,
            _ => {}
        }
    }
}

impl Inbox {
    fn add(&mut self, bytes: Vec<u8>) {
        self.received += bytes.len() + PIECE_BYTES;
        if self.received > CONNECTION_BYTES {
            self.fail(ErrorKind::FileTooLarge);
        } else if let Some(sender) = self.sender.as_ref().filter(|_| !bytes.is_empty()) {
            let _ = sender.send(Ok(bytes.into()));
        }
    }

    /// Ends the input with an error, so that a body which was cut does not pass for a whole one.
    fn fail(&mut self, kind: ErrorKind) {
        if let Some(sender) = self.sender.take() {
            let _ = sender.send(Err(kind.into()));
        }
    }
}
