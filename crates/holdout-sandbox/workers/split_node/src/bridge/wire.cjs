// Sends and receives messages over a Unix socket. Each is four bytes of length, and then JSON.
//
// Reading blocks, because a call of a function has to return before its caller goes on. Node has no public way to block
// on a socket, so this file takes the descriptor out of the socket's handle.
"use strict";

// These are taken now, because a test may replace them.
const { readSync, writeSync } = require("node:fs");
const { parse, stringify } = JSON;
const { PeerGone } = require("./errors.cjs");

const MAX_MESSAGE_BYTES = 32 << 20;
const HEADER_BYTES = 4;

class Wire {
  /** @param {import("node:net").Socket} socket It must not have read anything yet. */
  constructor(socket) {
    const handle = /** @type {any} */ (socket)._handle;
    handle.readStop();
    handle.setBlocking(true);
    socket.unref();
    // The descriptor stays open only for as long as the socket is held.
    this.socket = socket;
    /** @type {number} */
    this.descriptor = handle.fd;
  }

  /** @param {unknown} message */
  send(message) {
    const text = stringify(message);
    const length = Buffer.byteLength(text);
    if (length > MAX_MESSAGE_BYTES) throw new PeerGone("a message between the tests and the code is over 32 MiB");
    const bytes = Buffer.allocUnsafe(HEADER_BYTES + length);
    bytes.writeUInt32BE(length);
    bytes.write(text, HEADER_BYTES);
    this.transfer(writeSync, bytes);
  }

  /** @returns {unknown} */
  receive() {
    const length = this.transfer(readSync, Buffer.allocUnsafe(HEADER_BYTES)).readUInt32BE();
    if (length > MAX_MESSAGE_BYTES) throw new PeerGone("the code sent a message of over 32 MiB");
    return parse(this.transfer(readSync, Buffer.allocUnsafe(length)).toString());
  }

  /**
   * Reads or writes all of `bytes`.
   * @param {(descriptor: number, bytes: Buffer, offset: number, length: number, position: null) => number} step
   * @param {Buffer} bytes
   */
  transfer(step, bytes) {
    let done = 0;
    while (done < bytes.length) {
      let count = 0;
      try {
        count = step(this.descriptor, bytes, done, bytes.length - done, null);
      } catch (error) {
        // A signal, such as that of a child that has ended, interrupts the wait.
        if (/** @type {NodeJS.ErrnoException} */ (error).code === "EINTR") continue;
      }
      if (count === 0) throw new PeerGone("the code's process ended");
      done += count;
    }
    return bytes;
  }
}

module.exports = { Wire };
