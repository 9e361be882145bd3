//! A replica's incarnation begins in standby, with little but its journal. The rest starts once the
//! journal is leading, and everything is ended once it is deposed.

use std::io;

use process::board::Milestone;
use tracing::{info, warn};

use super::Primary;
use crate::state::{Change, Phase};
use crate::table::{Kind, Post};

impl Primary {
    pub(super) fn is_replica(&self) -> bool {
        self.run.replica_port.is_some()
    }

    pub(super) fn is_standby(&self) -> bool {
        self.is_replica() && !(self.state.is_serving() && self.has_reached(Milestone::Leading))
    }

    pub(super) fn has_reached(&self, milestone: Milestone) -> bool {
        self.state.incarnation.as_ref().is_some_and(|it| it.board.has_reached(milestone))
    }

    pub(super) fn is_post_open(&self, post: Post) -> bool {
        !self.is_standby()
            || [Kind::ConfigManager, Kind::Journal, Kind::WEB].contains(&post.service.kind)
    }

    /// Clients wait for a new leader's recovery, which a backup that followed it would slow.
    pub(super) fn holds_back_backups(&self) -> bool {
        self.is_replica() && !self.has_reached(Milestone::Running)
    }

    pub(super) fn step_down_if_deposed(&mut self) -> io::Result<()> {
        if !self.state.is_serving() || !self.has_reached(Milestone::Deposed) {
            return Ok(());
        }
        warn!("ending every process, to carry on as a follower");
        self.vacancies.clear();
        self.record(Change::Phase(Phase::Clearing))
    }

    /// True if the supervisors are to exit, so that the reaper freezes the settings again.
    pub(super) fn makes_way_for_new_settings(&mut self) -> bool {
        let does = self.reaper_lives
            && self.announced_end.is_none()
            && self.is_standby()
            && self.has_reached(Milestone::Outdated);
        if does {
            info!("starting again, with the group's settings");
            self.run.ledger.note_outdated();
            self.dismiss_partner();
        }
        does
    }
}
