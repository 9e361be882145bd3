//! amqcnmgr: settles what a failure left open.
