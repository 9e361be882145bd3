//! What the operator's commands print, return and do, tried on the shipped executables.

mod backup;
mod bench;
mod damage;
mod dmpmqcfg;
mod ending;
mod fixture;
mod homes;
mod lifecycle;
mod mqsdb;
mod objects;
mod runmqsc;
mod runmqtrm;
mod samples;
mod services;
mod status;
