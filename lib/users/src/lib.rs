//! The file of users and their password hashes.
