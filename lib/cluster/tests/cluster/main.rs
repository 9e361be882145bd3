mod format;
mod protocol;
mod storms;
mod workload;
mod world;
