//! RabbitMQ. Durable queues are quorum queues, since a classic one confirms before it syncs.

mod wire;

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use checker::PATIENCE;
use serde_json::Value;
use tempfile::TempDir;

use self::wire::Connection;
use super::node::{self, Node};
use super::{Broker, Client, Member, Peer, Shape};
use crate::Result;

/// Erlang listens only on loopback, and leaves the port mapper to us, as its own would outlive it.
const ERLANG_FLAGS: &str = "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}";
/// No name is looked up in the DNS.
const INETRC: &str = "{lookup, [file]}.\n{host, {127,0,0,1}, [\"localhost\"]}.\n";

struct RabbitMq {
    name: String,
    shape: Shape,
    executables: PathBuf,
    client_ports: Vec<u16>,
    distribution_ports: Vec<u16>,
    mapper_port: u16,
    tool_port: u16,
    /// The members, and then the port mapper.
    nodes: Vec<Node>,
    home: TempDir,
}

pub fn start(shape @ Shape { members, .. }: Shape) -> Result<Option<Box<dyn Peer>>> {
    let Some(executables) = node::installed("rabbitmq") else { return Ok(None) };
    let ports = node::ports(2 + 2 * members)?;
    let mut rabbit = RabbitMq {
        name: String::new(),
        shape,
        executables,
        mapper_port: ports[0],
        tool_port: ports[1],
        client_ports: ports[2..][..members].to_vec(),
        distribution_ports: ports[2 + members..].to_vec(),
        nodes: Vec::new(),
        home: node::home("rabbitmq")?,
    };
    let home = rabbit.home.path();
    fs::write(home.join("inetrc"), INETRC)?;
    // The nodes would race to make it.
    let cookie = home.join(".erlang.cookie");
    let mut cookie = File::options().write(true).create_new(true).mode(0o400).open(cookie)?;
    write!(cookie, "{:032X}", fastrand::u128(..))?;
    let mut mapper = Node::command(rabbit.executables.join("epmd"));
    let mapper = Node::start(rabbit.set_up(&mut mapper), home.join("epmd.log"))?;
    mapper.wait_ready(|| node::dial(rabbit.mapper_port, PATIENCE))?;
    rabbit.nodes.push(mapper);
    for member in 0..members {
        rabbit.nodes.insert(member, rabbit.launch(member)?);
    }
    (0..members).try_for_each(|member| rabbit.wait_ready(member))?;
    rabbit.name = format!("RabbitMQ {}", rabbit.tool("rabbitmqctl", &["version"])?.trim());
    Ok(Some(Box::new(rabbit)))
}

fn node_name(member: Member) -> String {
    format!("member{member}@localhost")
}

impl RabbitMq {
    fn set_up<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command
            .env("PATH", format!("{}:/usr/bin:/bin", self.executables.display()))
            .env("HOME", self.home.path())
            .env("LANG", "C.UTF-8")
            .env("ERL_AFLAGS", ERLANG_FLAGS)
            .env("ERL_INETRC", self.home.path().join("inetrc"))
            .env("ERL_EPMD_ADDRESS", "127.0.0.1")
            .env("ERL_EPMD_PORT", self.mapper_port.to_string())
            .env("RABBITMQ_CTL_DIST_PORT_MIN", self.tool_port.to_string())
            .env("RABBITMQ_CTL_DIST_PORT_MAX", self.tool_port.to_string())
    }

    fn wait_ready(&self, member: Member) -> Result {
        self.nodes[member].wait_ready(|| self.connect(member, "", PATIENCE)).map(drop)
    }

    /// Runs one of RabbitMQ's commands, and returns what it printed.
    fn tool(&self, name: &str, arguments: &[&str]) -> Result<String> {
        let mut command = Command::new(self.executables.join(name));
        self.set_up(command.env_clear()).env("RABBITMQ_NODENAME", node_name(0));
        let output = command.args(arguments).stdin(Stdio::null()).output()?;
        if !output.status.success() {
            return Err(format!("{name}: {}", String::from_utf8_lossy(&output.stderr)).into());
        }
        Ok(String::from_utf8(output.stdout)?)
    }
}

impl Broker for RabbitMq {
    fn name(&self) -> &str {
        &self.name
    }

    /// The node that declares a queue leads it.
    fn create(&self, queue: &str) -> Result<Member> {
        Connection::open(self.client_ports[0], queue, self.shape.is_durable, PATIENCE)?
            .declare()?;
        Ok(0)
    }

    fn connect(&self, member: Member, queue: &str, patience: Duration) -> Result<Box<dyn Client>> {
        Ok(Box::new(Connection::open(
            self.client_ports[member],
            queue,
            self.shape.is_durable,
            patience,
        )?))
    }

    fn settle(&self, queue: &str) -> Result<Member> {
        let members = self.shape.members;
        if members == 1 {
            return Ok(0);
        }
        node::retry("the queue to settle", || {
            let status =
                self.tool("rabbitmq-queues", &["quorum_status", queue, "--formatter", "json"])?;
            let rows: Vec<Value> = serde_json::from_str(&status)?;
            let leader = rows.iter().find(|row| row["Raft State"] == "leader");
            let leader = leader.ok_or_else(|| format!("no leader: {status}"))?;
            let is_current = |row: &&Value| {
                row["Membership"] == "voter" && row["Last Applied"] == leader["Last Log Index"]
            };
            (0..members)
                .find(|&member| leader["Node Name"] == node_name(member))
                .filter(|_| rows.iter().filter(is_current).count() == members)
                .ok_or_else(|| format!("not all have caught up: {status}").into())
        })
    }
}

impl Peer for RabbitMq {
    fn launch(&self, member: Member) -> Result<Node> {
        let path = self.home.path().join(member.to_string());
        let mut config = vec![
            format!("listeners.tcp.1 = 127.0.0.1:{}", self.client_ports[member]),
            "log.console.level = warning".into(),
            "cluster_formation.peer_discovery_backend = classic_config".into(),
        ];
        config.extend((0..self.shape.members).map(|other| {
            format!("cluster_formation.classic_config.nodes.{other} = {}", node_name(other))
        }));
        fs::write(path.with_extension("conf"), config.join("\n") + "\n")?;
        let port = self.distribution_ports[member].to_string();
        let mut command = Node::command(self.executables.join("rabbitmq-server"));
        // If RabbitMQ had to start the distribution, it would first try the port on every address.
        command.args(["-sname", &node_name(member)]);
        command.args(["-kernel", "inet_dist_listen_min", &port, "inet_dist_listen_max", &port]);
        (self.set_up(&mut command))
            // The script then becomes the server, rather than its parent.
            .env("RUNNING_UNDER_SYSTEMD", "true")
            .env("RABBITMQ_NODENAME", node_name(member))
            .env("RABBITMQ_DIST_PORT", port)
            .env("RABBITMQ_CONFIG_FILE", path.with_extension("conf"))
            .env("RABBITMQ_ENABLED_PLUGINS_FILE", path.with_extension("plugins"))
            .env("RABBITMQ_MNESIA_BASE", &path)
            .env("RABBITMQ_LOG_BASE", &path)
            .env("RABBITMQ_LOGS", "-");
        Node::start(&mut command, path.with_extension("log"))
    }

    fn nodes(&mut self) -> &mut Vec<Node> {
        &mut self.nodes
    }
}
