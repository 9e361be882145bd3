//! What the operator's commands print, return and do, tried on the shipped executables.

mod damage;
mod ending;
mod fixture;
mod homes;
mod lifecycle;
mod mqsdb;
mod runmqsc;
mod samples;
mod status;
