//! How many callers, connections and agents the descriptors allow.

use nix::sys::resource::{Resource, getrlimit, setrlimit};

pub const LINKS_PER_AGENT: u32 = 10;

const CONNECTIONS_MAX: usize = 10_000;
const CALLERS_MAX: usize = 256;
/// For agents that are dead and not yet settled, or on their way out.
const SPARE_AGENTS: usize = 16;
/// For clients at the limit that retry after a supervisor's death.
const SPARE_LIFELINES: usize = 16;

/// A pidfd, a control socket and a bell.
const DESCRIPTORS_PER_CHILD: usize = 3;
/// And a pair's region or an arena.
const DESCRIPTORS_PER_POST: usize = DESCRIPTORS_PER_CHILD + 1;
/// The spares' descriptors, and the supervisor's own.
const DESCRIPTORS_RESERVED: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Sockets that have been accepted and have not yet said what they want.
    pub callers: usize,
    pub connections: usize,
    pub lifelines: usize,
    pub agents: usize,
}

impl Limits {
    pub fn of_this_process(posts: usize) -> Self {
        let descriptors = getrlimit(Resource::RLIMIT_NOFILE).map_or(1024, |(soft, _)| soft);
        Self::within(usize::try_from(descriptors).unwrap_or(usize::MAX), posts)
    }

    fn within(descriptors: usize, posts: usize) -> Self {
        let links = LINKS_PER_AGENT as usize;
        let callers = (descriptors / 8).clamp(1, CALLERS_MAX);
        let free = descriptors
            .saturating_sub(DESCRIPTORS_RESERVED + posts * DESCRIPTORS_PER_POST + callers);
        let full_agents =
            (free / (links + DESCRIPTORS_PER_CHILD)).clamp(1, CONNECTIONS_MAX / links);
        let connections = full_agents * links;
        Self {
            callers,
            connections,
            lifelines: connections + SPARE_LIFELINES,
            agents: full_agents + SPARE_AGENTS,
        }
    }
}

/// Raises the soft limit on descriptors to the hard one, for this process and all that it starts.
pub fn raise() {
    if let Ok((_, hard)) = getrlimit(Resource::RLIMIT_NOFILE) {
        // If this is refused, the limits above are simply lower.
        let _ = setrlimit(Resource::RLIMIT_NOFILE, hard, hard);
    }
}

#[cfg(test)]
mod tests {
    use protocol::settings::Settings;

    use super::*;
    use crate::table::{self, tests::largest_settings};

    #[test]
    fn the_most_agents_fit_the_board() {
        let posts = table::posts(Some(&largest_settings())).len();
        let limits = Limits::within(usize::MAX, posts);
        assert_eq!(limits.connections, 10_000);
        assert!(posts + limits.agents <= usize::from(process::board::PORTS_MAX));
    }

    #[test]
    fn everything_at_its_limit_leaves_descriptors_over() {
        let posts = table::posts(Some(&Settings::default())).len();
        for descriptors in [256, 1024, 4096, 13_000, 20_000] {
            let Limits { callers, lifelines, agents, .. } = Limits::within(descriptors, posts);
            let children = posts * DESCRIPTORS_PER_POST + agents * DESCRIPTORS_PER_CHILD;
            assert!(callers + lifelines + children + 64 <= descriptors, "{descriptors}");
        }
        assert_eq!(Limits::within(1024, 8).connections, 560);
    }
}
