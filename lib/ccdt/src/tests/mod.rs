mod finding;
mod reading;

use crate::{Address, Channel};

fn channel(name: &str, group: &str, port: u16, weight: u32) -> Channel {
    let addresses = vec![Address { host: "localhost".into(), port }];
    let (name, queue_manager) = (name.into(), group.into());
    Channel { name, queue_manager, addresses, weight, ..Channel::default() }
}
