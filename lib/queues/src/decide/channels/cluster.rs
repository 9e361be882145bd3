//! Where channels ask the cluster, and tell it.

use mqi::ChannelName;
use mqsc::Attributes;

use crate::State;
use crate::decide::Turn;
use crate::state::channel::ChannelStatus;

impl State {
    /// The definition of a sender that comes from the repository.
    pub(crate) fn cluster_sender(&self, _channel: ChannelName) -> Option<&Attributes> {
        None
    }
}

impl Turn<'_> {
    /// This decision gives a sender a new status.
    pub(super) fn sender_changed(&mut self, _channel: ChannelName, _status: ChannelStatus) {}
}
