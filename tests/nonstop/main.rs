//! The processes that IBM MQ has only on NonStop, each with the real process killed.

mod cache_losses;
mod cache_managers;
mod config_manager;
mod consistency_manager;
mod fixture;
mod hangs;
mod placement;
mod signal_failures;
mod signals;
mod supervisor;
mod switchover;
