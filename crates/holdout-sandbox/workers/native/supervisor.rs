//! The first process of each container of a service's pod. It carries out the host's orders, and
//! relays connections on the loopback interface over its stdin and stdout.
//!
//! It has one thread, so a service that uses up the container's processes does not stop it. It ends
//! with its stdin, and the container ends with it.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read as _, Write as _};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::os::fd::{AsFd as _, AsRawFd};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::frames::{Decoder, Frame, Kind, encode};
use crate::system::{Poll, READABLE, WRITABLE};
use crate::{folders, system};

/// How long the end of a process may go unnoticed.
const POLL_MILLISECONDS: i32 = 10;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// One read of this size empties a pipe.
const BUFFER_BYTES: usize = 64 * 1024;
/// The IDs of accepted connections start here. The host numbers its own from 1.
const FIRST_ACCEPTED_ID: u32 = 1 << 31;

struct Supervisor {
    to_host: File,
    /// All processes print into this one pipe.
    log_reader: PipeReader,
    log_writer: PipeWriter,
    /// The ID of the order that started each process, by the process's own ID.
    processes: HashMap<u32, u32>,
    connections: HashMap<u32, Connection>,
    listeners: Vec<TcpListener>,
    next_accepted_id: u32,
    buffer: Vec<u8>,
}

struct Connection {
    socket: TcpStream,
    unsent: Vec<u8>,
    has_input_ended: bool,
    /// Whether the host has closed the connection, which then stays only to send the rest.
    is_closing: bool,
}

pub(crate) fn run() -> io::Result<()> {
    let mut from_host = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut decoder = Decoder::default();
    let mut supervisor = Supervisor::new()?;
    supervisor.send(Kind::Hello, 0, b"")?;
    loop {
        if !supervisor.relay(&from_host)? {
            continue;
        }
        let length = from_host.read(&mut supervisor.buffer)?;
        if length == 0 {
            return Ok(());
        }
        decoder.push(&supervisor.buffer[..length]);
        while let Some(frame) = decoder.take().map_err(|_| ErrorKind::InvalidData)? {
            supervisor.obey(frame)?;
        }
    }
}

impl Supervisor {
    fn new() -> io::Result<Self> {
        let (log_reader, log_writer) = io::pipe()?;
        Ok(Self {
            to_host: File::from(io::stdout().as_fd().try_clone_to_owned()?),
            log_reader,
            log_writer,
            processes: HashMap::new(),
            connections: HashMap::new(),
            listeners: Vec::new(),
            next_accepted_id: FIRST_ACCEPTED_ID,
            buffer: vec![0; BUFFER_BYTES],
        })
    }

    /// Waits a moment, and passes on all that has happened. Gives whether the host has sent more.
    fn relay(&mut self, from_host: &File) -> io::Result<bool> {
        let mut list = vec![poll(from_host, READABLE)];
        list.extend(self.listeners.iter().map(|it| poll(it, READABLE)));
        list.push(poll(&self.log_reader, READABLE));
        list.extend(self.connections.values().map(Connection::poll));
        system::wait_for(&mut list, POLL_MILLISECONDS);

        // Each event is read before the log and sent after it. So what a service printed before it
        // answered or ended reaches the host first.
        let mut events = Vec::new();
        self.accept(&mut events);
        self.exchange(&mut events);
        while let Some((process, status)) = system::reap() {
            if let Some(id) = self.processes.remove(&process) {
                let code = system::exit_code(status).to_string();
                events.extend(encode(Kind::Exited, id, code.as_bytes()));
            }
        }
        self.send_log()?;
        self.to_host.write_all(&events)?;
        Ok(list[0].found != 0)
    }

    fn accept(&mut self, events: &mut Vec<u8>) {
        for listener in &self.listeners {
            if let Ok((socket, _)) = listener.accept()
                && let Ok(address) = socket.local_addr()
                && let Ok(connection) = Connection::new(socket)
            {
                let id = self.next_accepted_id;
                self.next_accepted_id = id.wrapping_add(1) | FIRST_ACCEPTED_ID;
                self.connections.insert(id, connection);
                let port = address.port().to_string();
                events.extend(encode(Kind::Accepted, id, port.as_bytes()));
            }
        }
    }

    /// Writes and reads as much as each connection takes and has.
    fn exchange(&mut self, events: &mut Vec<u8>) {
        for (&id, connection) in &mut self.connections {
            connection.flush();
            if connection.has_input_ended {
                continue;
            }
            match connection.socket.read(&mut self.buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                Ok(0) | Err(_) => {
                    connection.has_input_ended = true;
                    events.extend(encode(Kind::Closed, id, b""));
                }
                Ok(length) => events.extend(encode(Kind::Data, id, &self.buffer[..length])),
            }
        }
        self.connections
            .retain(|_, connection| !connection.is_done());
    }

    fn send_log(&mut self) -> io::Result<()> {
        let mut list = [poll(&self.log_reader, READABLE)];
        system::wait_for(&mut list, 0);
        if list[0].found == 0 {
            return Ok(());
        }
        let length = self.log_reader.read(&mut self.buffer)?;
        let frame = encode(Kind::Output, 0, &self.buffer[..length]);
        self.to_host.write_all(&frame)
    }

    fn obey(&mut self, frame: Frame) -> io::Result<()> {
        let id = frame.id;
        match frame.kind {
            Kind::Run => match self.start(id, &frame.words()) {
                Ok(()) => Ok(()),
                failure => self.report(id, failure),
            },
            Kind::Clear => {
                let cleared = self.clear(&frame.words());
                self.report(id, cleared)
            }
            Kind::Copy => match &frame.words()[..] {
                [from, to] => self.report(id, folders::copy(Path::new(from), Path::new(to))),
                _ => Err(ErrorKind::InvalidData.into()),
            },
            Kind::Listen => {
                let listening = self.listen(frame.number().unwrap_or(0));
                self.report(id, listening)
            }
            Kind::Knock => {
                let is_open = connect(frame.number().unwrap_or(0)).is_ok();
                self.send(Kind::Exited, id, if is_open { b"0" } else { b"1" })
            }
            Kind::Connect => match connect(frame.number().unwrap_or(0)) {
                Ok(connection) => {
                    self.connections.insert(id, connection);
                    Ok(())
                }
                Err(_) => self.send(Kind::Refused, id, b""),
            },
            Kind::Data | Kind::Closed => {
                if let Some(connection) = self.connections.get_mut(&id) {
                    connection.unsent.extend(frame.payload);
                    connection.is_closing = frame.kind == Kind::Closed;
                    connection.flush();
                    if connection.is_done() {
                        self.connections.remove(&id);
                    }
                }
                Ok(())
            }
            _ => Err(ErrorKind::InvalidData.into()),
        }
    }

    fn start(&mut self, id: u32, words: &[String]) -> io::Result<()> {
        let [folder, program, arguments @ ..] = words else {
            return Err(ErrorKind::InvalidData.into());
        };
        let child = Command::new(program)
            .args(arguments)
            .current_dir(folder)
            .stdin(Stdio::null())
            .stdout(self.log_writer.try_clone()?)
            .stderr(self.log_writer.try_clone()?)
            .spawn()
            .map_err(|error| io::Error::other(format!("{program} cannot start: {error}")))?;
        self.processes.insert(child.id(), id);
        Ok(())
    }

    fn clear(&mut self, folders: &[String]) -> io::Result<()> {
        system::kill_all_others();
        self.processes.clear();
        self.connections.clear();
        for listener in &self.listeners {
            while listener.accept().is_ok() {}
        }
        for folder in folders {
            folders::empty(Path::new(folder))?;
        }
        Ok(())
    }

    fn listen(&mut self, port: u16) -> io::Result<()> {
        let [ipv4, ipv6] = loopback(port).map(TcpListener::bind);
        // A container may have no IPv6.
        for listener in [ipv4?].into_iter().chain(ipv6) {
            listener.set_nonblocking(true)?;
            self.listeners.push(listener);
        }
        Ok(())
    }

    /// Tells the host how an order ended.
    fn report(&mut self, id: u32, outcome: io::Result<()>) -> io::Result<()> {
        self.send_log()?;
        let Err(error) = outcome else {
            return self.send(Kind::Exited, id, b"0");
        };
        self.send(Kind::Output, 0, format!("{error}\n").as_bytes())?;
        self.send(Kind::Exited, id, b"127")
    }

    fn send(&mut self, kind: Kind, id: u32, payload: &[u8]) -> io::Result<()> {
        self.to_host.write_all(&encode(kind, id, payload))
    }
}

impl Connection {
    fn new(socket: TcpStream) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        socket.set_nodelay(true)?;
        Ok(Self {
            socket,
            unsent: Vec::new(),
            has_input_ended: false,
            is_closing: false,
        })
    }

    fn poll(&self) -> Poll {
        let reading = if self.has_input_ended { 0 } else { READABLE };
        let writing = if self.unsent.is_empty() { 0 } else { WRITABLE };
        poll(&self.socket, reading | writing)
    }

    /// Sends what the socket takes. If the other end has stopped reading, the rest is dropped.
    fn flush(&mut self) {
        if self.unsent.is_empty() {
            return;
        }
        match self.socket.write(&self.unsent) {
            Ok(length) => drop(self.unsent.drain(..length)),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(_) => self.unsent.clear(),
        }
    }

    fn is_done(&self) -> bool {
        self.is_closing && self.unsent.is_empty()
    }
}

/// Connects over IPv4 or else IPv6, because a service that binds `localhost` may get either.
fn connect(port: u16) -> io::Result<Connection> {
    let [ipv4, ipv6] = loopback(port);
    TcpStream::connect_timeout(&ipv4, CONNECT_TIMEOUT)
        .or_else(|_| TcpStream::connect_timeout(&ipv6, CONNECT_TIMEOUT))
        .and_then(Connection::new)
}

fn loopback(port: u16) -> [SocketAddr; 2] {
    [
        (Ipv4Addr::LOCALHOST, port).into(),
        (Ipv6Addr::LOCALHOST, port).into(),
    ]
}

fn poll(file: &impl AsRawFd, wanted: i16) -> Poll {
    Poll {
        // A negative descriptor is skipped. Any other would report a hang-up again and again.
        descriptor: if wanted == 0 { -1 } else { file.as_raw_fd() },
        wanted,
        found: 0,
    }
}
