//! amqcchsv: starts, restarts and stops the other processes.
