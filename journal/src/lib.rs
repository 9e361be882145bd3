//! amqaudit: makes records and persistent bodies durable.
