//! amqcache: owns the memory of non-persistent messages.
