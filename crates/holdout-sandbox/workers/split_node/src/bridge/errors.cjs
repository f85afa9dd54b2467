// The errors of the bridge itself, as opposed to those that the tests or the code throw.
"use strict";

/** Something cannot cross, or the guard has refused it. The two processes can go on. */
class BridgeError extends Error {
  name = "BridgeError";
}

/** The other process has ended, or has sent something that is no message. */
class PeerGone extends Error {
  name = "PeerGone";
}

/**
 * Checks one fact about a message.
 * @param {unknown} holds
 * @returns {asserts holds}
 */
function expectInMessage(holds) {
  if (!holds) throw new PeerGone("the code's process broke the protocol");
}

module.exports = { BridgeError, PeerGone, expectInMessage };
