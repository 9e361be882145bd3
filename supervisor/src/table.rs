//! The children, as data.

use serde::{Deserialize, Serialize};

pub const SUPERVISOR_EXECUTABLE: &str = "amqcchsv";

/// In the order of [`TABLE`]: they start in this order, and stop in its reverse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Kind {
    Journal,
    Controller,
    CacheManager,
    ConsistencyManager,
    Agent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Single,
    /// Two identical processes, which settle their roles in the pair's region.
    Pair,
    OnDemand,
}

#[derive(Debug)]
pub struct Declaration {
    pub kind: Kind,
    pub executable: &'static str,
    pub shape: Shape,
    /// The names of its instances, which are numbered from 1. Without any, there is instance 0.
    pub instances: &'static [&'static str],
    pub maps_journal_arena: bool,
}

pub const TABLE: [Declaration; 5] = [
    Declaration {
        kind: Kind::Journal,
        executable: "amqaudit",
        shape: Shape::Single,
        instances: &[],
        maps_journal_arena: true,
    },
    Declaration {
        kind: Kind::Controller,
        executable: "amqzxma0",
        shape: Shape::Pair,
        instances: &[],
        maps_journal_arena: false,
    },
    Declaration {
        kind: Kind::CacheManager,
        executable: "amqcache",
        shape: Shape::Single,
        instances: &["DEFAULT"],
        maps_journal_arena: false,
    },
    Declaration {
        kind: Kind::ConsistencyManager,
        executable: "amqcnmgr",
        shape: Shape::Single,
        instances: &[],
        maps_journal_arena: false,
    },
    Declaration {
        kind: Kind::Agent,
        executable: "amqzlga0",
        shape: Shape::OnDemand,
        instances: &[],
        maps_journal_arena: true,
    },
];

/// A job that one process holds at a time. Its successors use the same port.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Post {
    pub kind: Kind,
    pub instance: u16,
    pub port: u16,
}

impl Kind {
    pub fn declaration(self) -> &'static Declaration {
        &TABLE[self as usize]
    }

    pub fn executable(self) -> &'static str {
        self.declaration().executable
    }
}

impl Post {
    pub fn instance_name(self) -> &'static str {
        let index = usize::from(self.instance).checked_sub(1);
        index.and_then(|index| self.kind.declaration().instances.get(index)).unwrap_or(&"")
    }
}

/// The posts that must always be filled. They have the lowest ports.
pub fn standing_posts() -> Vec<Post> {
    let mut posts = Vec::new();
    for declaration in &TABLE {
        let copies = match declaration.shape {
            Shape::Single => 1,
            Shape::Pair => 2,
            Shape::OnDemand => 0,
        };
        let first = u16::from(!declaration.instances.is_empty());
        for instance in (first..).take(declaration.instances.len().max(1)) {
            posts.extend(std::iter::repeat_n((declaration.kind, instance), copies));
        }
    }
    (0..).zip(posts).map(|(port, (kind, instance))| Post { kind, instance, port }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_is_in_the_order_of_the_kinds() {
        assert!(TABLE.iter().all(|row| row.kind.declaration().kind == row.kind));
    }

    #[test]
    fn every_process_but_an_agent_has_a_standing_post() {
        let describe = |post: Post| (post.port, post.kind.executable(), post.instance_name());
        let posts: Vec<_> = standing_posts().into_iter().map(describe).collect();
        let expected = [
            (0, "amqaudit", ""),
            (1, "amqzxma0", ""),
            (2, "amqzxma0", ""),
            (3, "amqcache", "DEFAULT"),
            (4, "amqcnmgr", ""),
        ];
        assert_eq!(posts, expected);
    }
}
