"""The bridge's own errors."""


class BridgeError(Exception):
    """Something cannot cross. The test that needed it does not pass split, even if it catches this."""


class PeerGone(BridgeError):
    """The other process has ended, or has sent something that is no frame."""
