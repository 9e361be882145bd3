//! Connecting as a user whose password is asked for.

use std::env;

use client::{Binding, Connect, Connection};

use crate::failure::{Code, Failure};
use crate::password;

/// With a `user` it reads the password, from the terminal or as the first line of the input.
pub fn request(
    name: Option<&str>,
    binding: Binding,
    user: Option<&str>,
) -> std::io::Result<Connect> {
    let request = Connect::new(name.unwrap_or_default()).binding(binding);
    let Some(user) = user.filter(|user| !user.is_empty()) else { return Ok(request) };
    Ok(request.credentials(user, password::read("Enter password: ")?))
}

/// As IBM's samples connect: the user, if any, is in `MQSAMP_USER_ID`.
pub fn connect_sample(name: Option<&str>, binding: Binding) -> Result<Connection, Failure> {
    let request = request(name, binding, env::var("MQSAMP_USER_ID").ok().as_deref())
        .map_err(|error| Failure::new(Code::Failed, format!("cannot read a password: {error}")))?;
    request.connect().map_err(Failure::of_call("MQCONNX"))
}
