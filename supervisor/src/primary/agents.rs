//! Giving links to agents, and starting and retiring agents to suit.
//!
//! A client tries again after any hang-up, so a link that cannot be placed now is simply dropped.

use std::cmp::Reverse;
use std::io;
use std::os::fd::BorrowedFd;

use process::board::PORTS_MAX;
use process::control::ToChild;
use process::fault;

use super::Primary;
use crate::limits::LINKS_PER_AGENT;
use crate::table::{Half, Kind, Post};

/// Five seconds.
const IDLE_TICKS_MAX: u32 = 20;

/// Makes the message that hands a link over, from the link's number.
pub type Handing<'a> = &'a dyn Fn(u32) -> ToChild;

impl Primary {
    pub(super) fn place_link(
        &mut self,
        handing: Handing,
        sockets: &[BorrowedFd],
    ) -> io::Result<()> {
        // An agent's clients come here before its death is known, so one may turn out to be deaf.
        while let Some(port) = fullest_with_room(self.agent_loads()) {
            self.hand_over(port, handing, sockets);
            if !self.watch(port).is_deaf {
                return Ok(());
            }
        }
        if let Some(port) = self.free_agent_port()
            && self.start_child(Post { service: Kind::Agent.service(), half: Half::Only, port })?
        {
            self.hand_over(port, handing, sockets);
        }
        Ok(())
    }

    /// A remote connection has no lifeline, and a local one may be between two links.
    pub(super) fn connection_count(&self) -> usize {
        let links = self.agent_loads().map(|(_, load)| load as usize).sum();
        self.state.lifelines.len().max(links)
    }

    /// The ports and loads of the agents that may be given links, those still starting included.
    fn agent_loads(&self) -> impl Iterator<Item = (u16, u32)> {
        (self.state.children.values().zip(self.watches.values()))
            .filter(|(child, watch)| {
                child.kind() == Kind::Agent && !child.is_stopping && !watch.is_doomed()
            })
            .map(|(child, _)| (child.port(), child.slot.load()))
    }

    /// The lowest, since the controller's takeover costs more for each port ever used.
    fn free_agent_port(&self) -> Option<u16> {
        // Only the settings tell where the other posts end.
        self.state.settings.as_ref()?;
        (0..PORTS_MAX).take(self.posts.len() + self.limits.agents).skip(self.posts.len()).find(
            |port| {
                !self.state.children.contains_key(port)
                    && self.state.dead_agents.iter().all(|dead| dead.port != *port)
            },
        )
    }

    /// The link is counted before it is sent, so an agent's load is never too low.
    pub(super) fn hand_over(&mut self, port: u16, handing: Handing, sockets: &[BorrowedFd]) {
        // A link must not overtake the setup or an arena.
        if !self.watch(port).outbox.is_empty() {
            return;
        }
        self.watch(port).idle_ticks = 0;
        let agent = &self.state.children[&port];
        let before = agent.slot.links_handed();
        let number = before.wrapping_add(1);
        agent.slot.set_links_handed(number);
        fault::point("supervisor.handing_link");
        if let Err(error) = self.send(agent, &handing(number), sockets) {
            agent.slot.set_links_handed(before);
            if matches!(error.kind(), io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset) {
                self.watch(port).is_deaf = true;
            }
        }
    }

    pub(super) fn retire_idle_agents(&mut self) -> io::Result<()> {
        for (port, load) in self.agent_loads().collect::<Vec<_>>() {
            let watch = self.watch(port);
            watch.idle_ticks = if load == 0 { watch.idle_ticks + 1 } else { 0 };
            if watch.idle_ticks >= IDLE_TICKS_MAX {
                self.stop_child(port)?;
            }
        }
        Ok(())
    }
}

/// Packing links tightly lets the other agents fall idle and retire.
fn fullest_with_room(loads: impl Iterator<Item = (u16, u32)>) -> Option<u16> {
    let with_room = loads.filter(|&(_, load)| load < LINKS_PER_AGENT);
    with_room.max_by_key(|&(port, load)| (load, Reverse(port))).map(|(port, _)| port)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_goes_to_the_fullest_agent_with_room() {
        let choose = |loads: &[u32]| fullest_with_room((5..).zip(loads.iter().copied()));
        assert_eq!(choose(&[3, 10, 9, 0]), Some(7));
        assert_eq!(choose(&[0, 0]), Some(5));
        assert_eq!(choose(&[10, 10]), None);
        assert_eq!(choose(&[]), None);
    }
}
