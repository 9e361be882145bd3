//! The command server.

mod admin;
mod commands;
mod mishaps;
