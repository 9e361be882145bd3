//! NATS JetStream, with a stream for each queue. A durable one is in files, synced on each write.

mod wire;

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

use self::wire::{Connection, GETTER};
use super::node::{self, Node};
use super::{Broker, Client, Member, Peer, Shape};
use crate::Result;

/// A server with no leader may leave a request to its API unanswered.
const API_PATIENCE: Duration = Duration::from_secs(2);

struct Nats {
    name: String,
    shape: Shape,
    executable: PathBuf,
    client_ports: Vec<u16>,
    route_ports: Vec<u16>,
    nodes: Vec<Node>,
    home: TempDir,
}

pub fn start(shape: Shape) -> Result<Option<Box<dyn Peer>>> {
    let Some(executables) = node::installed("nats") else { return Ok(None) };
    let mut client_ports = node::ports(2 * shape.members)?;
    let mut nats = Nats {
        name: String::new(),
        shape,
        executable: executables.join("nats-server"),
        route_ports: client_ports.split_off(shape.members),
        client_ports,
        nodes: Vec::new(),
        home: node::home("nats")?,
    };
    for member in 0..shape.members {
        nats.nodes.push(nats.launch(member)?);
        nats.nodes[member].wait_ready(|| nats.api(member))?;
    }
    nats.name = format!("NATS {}", nats.api(0)?.version);
    Ok(Some(Box::new(nats)))
}

impl Peer for Nats {
    /// A server older than 2.10 refuses `sync_interval`, and so does not start.
    fn launch(&self, member: Member) -> Result<Node> {
        let path = self.home.path().join(member.to_string());
        let routes: Vec<_> =
            self.route_ports.iter().map(|port| format!("nats://127.0.0.1:{port}")).collect();
        let mut config = json!({
        "server_name": member.to_string(),
        "listen": format!("127.0.0.1:{}", self.client_ports[member]),
        "jetstream": {"store_dir": path, "sync_interval": "always"},
        });
        if self.shape.members > 1 {
            let listen = format!("127.0.0.1:{}", self.route_ports[member]);
            config["cluster"] = json!({"name": "bench", "listen": listen, "routes": routes});
        }
        let file = path.with_extension("conf");
        fs::write(&file, serde_json::to_string_pretty(&config)?)?;
        let log = path.with_extension("log");
        Node::start(Node::command(&self.executable).arg("--config").arg(file), log)
    }

    fn nodes(&mut self) -> &mut Vec<Node> {
        &mut self.nodes
    }
}

impl Nats {
    fn api(&self, member: Member) -> Result<Connection> {
        Connection::open(self.client_ports[member], "", API_PATIENCE)
    }

    fn ask(&self, verb: &str, request: &Value) -> Result<Value> {
        self.api(0)?.ask(verb, request)
    }

    /// The leader of a stream or a consumer, if both its followers have caught up.
    fn leader(&self, verb: &str) -> Result<Member> {
        let cluster = &self.ask(verb, &Value::Null)?["cluster"];
        let followers = cluster["replicas"].as_array().into_iter().flatten();
        let current = followers.filter(|it| it["current"] == true && it["lag"].is_null()).count();
        match cluster["leader"].as_str() {
            _ if self.shape.members == 1 => Ok(0),
            Some(leader) if current == self.shape.members - 1 => Ok(leader.parse()?),
            _ => Err(format!("not all have caught up: {cluster}").into()),
        }
    }
}

impl Broker for Nats {
    fn name(&self) -> &str {
        &self.name
    }

    /// The default retention is the fastest: unlike a work queue's, a get deletes nothing.
    fn create(&self, queue: &str) -> Result<Member> {
        let storage = if self.shape.is_durable { "file" } else { "memory" };
        let config = json!({"name": queue, "storage": storage, "num_replicas": self.shape.members});
        node::retry("a new stream", || self.ask(&format!("STREAM.CREATE.{queue}"), &config))?;
        node::retry("the stream's leader", || self.leader(&format!("STREAM.INFO.{queue}")))
    }

    fn connect(&self, member: Member, queue: &str, patience: Duration) -> Result<Box<dyn Client>> {
        let mut connection = Connection::open(self.client_ports[member], queue, patience)?;
        connection.acknowledges_gets = self.shape.is_durable;
        Ok(Box::new(connection))
    }

    /// A consumer elects a leader of its own. It is moved to the stream's, so that one member
    /// serves both puts and gets, as in the other brokers.
    fn settle(&self, queue: &str) -> Result<Member> {
        let policy = if self.shape.is_durable { "explicit" } else { "none" };
        let config = json!({"durable_name": GETTER, "ack_policy": policy});
        let consumer = json!({"stream_name": queue, "config": config});
        node::retry("the stream to settle", || {
            self.ask(&format!("CONSUMER.CREATE.{queue}.{GETTER}"), &consumer)?;
            let leader = self.leader(&format!("STREAM.INFO.{queue}"))?;
            if self.leader(&format!("CONSUMER.INFO.{queue}.{GETTER}"))? == leader {
                return Ok(leader);
            }
            let placement = json!({"placement": {"preferred": leader.to_string()}});
            self.ask(&format!("CONSUMER.LEADER.STEPDOWN.{queue}.{GETTER}"), &placement)?;
            Err("the consumer has another leader".into())
        })
    }
}
