//! Which posts to fill and when, and the roles within a pair.

use std::io;
use std::os::fd::{AsFd, OwnedFd};

use pair::Pair;
use process::{Step, fault};
use protocol::settings::Settings;
use tracing::info;

use super::Primary;
use super::notices::Topic;
use crate::death::Grounds;
use crate::health::Health;
use crate::limits::Limits;
use crate::state::{Change, Child, Phase};
use crate::table::{self, Half, Kind, Needs, Post, Service};

impl Primary {
    /// The first settings stay for the run.
    pub(super) fn configure(&mut self, port: u16, settings: Box<Settings>) -> io::Result<()> {
        if self.state.settings.is_none() {
            fault::point("supervisor.configuring");
            self.record(Change::Settings(settings))?;
            self.posts = table::posts(self.state.settings.as_deref());
            self.limits = Limits::of_this_process(self.posts.len());
        }
        self.tell(port, Topic::Configured)
    }

    /// The posts of the services that always run, or have been demanded in this incarnation.
    pub(super) fn wanted_posts(&self) -> impl Iterator<Item = Post> {
        let board = &self.state.current().board;
        let is_wanted = |post: &Post| post.service.demand().is_none_or(|it| board.is_demanded(it));
        self.posts.iter().copied().filter(is_wanted).filter(|&post| self.is_post_open(post))
    }

    /// A post is vacant only once its last holder's pidfd has reported the exit.
    pub(super) fn fill_vacant_posts(&mut self) -> io::Result<()> {
        let is_vacant = |post: &Post| !self.state.children.contains_key(&post.port);
        for post in self.wanted_posts().filter(is_vacant).collect::<Vec<_>>() {
            if self.is_turn_of(post) {
                self.slot.beat();
                self.start_child(post)?;
            }
        }
        Ok(())
    }

    /// A pair begins at its first post, and a backup waits until there is a primary to follow.
    fn is_turn_of(&self, post: Post) -> bool {
        match self.state.halves_of(post.service).next() {
            Some(other) => self.state.is_primary(other) && !self.holds_back_backups(),
            None => post.half != Half::Second,
        }
    }

    /// A pair's region is of no more use once all who had its state have gone. For the
    /// controllers that is the end of the incarnation, which is noticed elsewhere.
    pub(super) fn new_pair_for(&self, service: Service) -> io::Result<Option<OwnedFd>> {
        let is_spent =
            || service.kind != Kind::Controller && self.state.halves_of(service).next().is_none();
        if service.kind.needs() != Needs::Pair
            || (self.state.pairs.contains_key(&service) && !is_spent())
        {
            return Ok(None);
        }
        let region = Pair::create().and_then(|pair| pair.as_fd().try_clone_to_owned());
        region.map(Some).step("create a pair's region")
    }

    /// Whether a pair has a primary, and a backup that could take over.
    pub(super) fn is_backed_up(&self, service: Service) -> bool {
        let halves = || self.state.halves_of(service);
        halves().filter(|half| self.is_fit(half)).count() == 2
            && halves().any(|half| self.state.is_primary(half))
            && self.state.pairs.get(&service).is_none_or(|pair| pair.status().protected)
    }

    pub(super) fn is_fit(&self, child: &Child) -> bool {
        child.slot.is_ready() && !child.is_stopping && !self.watches[&child.port()].is_doomed()
    }

    /// It would keep its successor out of the pair for as long as it lived.
    pub(super) fn kill_evicted_backups(&mut self) -> io::Result<()> {
        let evicted = self.state.pairs.iter().filter_map(|(&service, pair)| {
            let pid = pair.status().evicted?;
            self.state.halves_of(service).find(|half| half.identity.pid == pid).map(Child::port)
        });
        let ports: Vec<_> = evicted.collect();
        ports.into_iter().try_for_each(|port| self.kill_child(port, Grounds::FellBehind))
    }

    /// Has the primary controller `pid` make way for its backup. False is a refusal.
    ///
    /// The request names the primary, so one that is repeated cannot switch a second time.
    pub(super) fn switch_from(&mut self, pid: u32) -> io::Result<bool> {
        let controllers = Kind::Controller.service();
        let halves = || self.state.halves_of(controllers);
        let is_named = |half: &&Child| half.identity.pid == pid && self.state.is_primary(half);
        let Some(primary) = halves().find(is_named).filter(|half| !half.is_stopping) else {
            return Ok(true);
        };
        let is_sound = |half: &Child| Health::of(half.identity.pid, &half.pidfd) == Health::Sound;
        if self.state.phase != Phase::Running
            || !self.is_backed_up(controllers)
            || !halves().all(is_sound)
        {
            return Ok(false);
        }
        info!("a switchover from {} to its backup has been asked for", primary.identity);
        self.stop_child(primary.port())?;
        self.is_switching = true;
        fault::point("supervisor.switching");
        Ok(true)
    }
}
