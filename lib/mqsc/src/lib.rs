//! The MQSC command language and the attribute table.
