//! Pairs of real processes under real signals, and pairs of threads where a drop will do for death.

mod fixture;
mod half;
mod ledger;
mod processes;
mod threads;
