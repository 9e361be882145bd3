//! TCP connections, with or without TLS.
