//! Logical order: a handle's place in a group, and in a logical message's segments.

use crate::{Id, MessageDescriptor as Md, Reason};

/// What comes next, while a group or a logical message is unfinished.
#[derive(Clone, Copy)]
pub struct Next {
    pub group_id: Id,
    pub number: i32,
    pub offset: i32,
    pub is_in_group: bool,
    pub is_mid_message: bool,
    pub persistence: i32,
    pub is_in_unit: bool,
    /// Whether the last call asked for logical order.
    pub is_logical: bool,
}

#[derive(Default)]
pub struct Order {
    pub next: Option<Next>,
    /// What a backout returns to.
    committed: Option<Next>,
}

impl Order {
    /// Moves past a message with this much data. True if a backout would have to undo that.
    pub fn pass(
        &mut self,
        descriptor: &Md,
        data_bytes: usize,
        is_in_unit: bool,
        is_logical: bool,
    ) -> bool {
        let is_mid_message =
            descriptor.is_segment() && descriptor.msg_flags & Md::LAST_SEGMENT == 0;
        let is_in_group = descriptor.is_in_group();
        let goes_on =
            is_mid_message || (is_in_group && descriptor.msg_flags & Md::LAST_MSG_IN_GROUP == 0);
        self.next = goes_on.then(|| Next {
            group_id: descriptor.group_id,
            number: descriptor.msg_seq_number.saturating_add((!is_mid_message).into()),
            offset: match is_mid_message {
                true => descriptor.offset.saturating_add(data_bytes.try_into().unwrap_or(i32::MAX)),
                false => 0,
            },
            is_in_group,
            is_mid_message,
            persistence: descriptor.persistence,
            is_in_unit,
            is_logical,
        });
        if !is_in_unit {
            self.committed = self.next;
        }
        is_in_unit && (self.next.is_some() || self.committed.is_some())
    }

    pub fn end_unit(&mut self, was_committed: bool) {
        if was_committed { self.committed = self.next } else { self.next = self.committed }
    }

    pub fn left_unfinished(&self) -> Option<Reason> {
        let next = self.next.filter(|next| next.is_logical)?;
        Some(if next.is_mid_message { Reason::INCOMPLETE_MSG } else { Reason::INCOMPLETE_GROUP })
    }

    /// Sets a put's GroupId, MsgSeqNumber, Offset and the flags that others imply, by IBM's rules.
    pub fn place(
        &self,
        descriptor: &mut Md,
        is_in_unit: bool,
        is_logical: bool,
        new_id: impl FnOnce() -> Id,
    ) -> Result<(), Reason> {
        let (is_in_group, is_segment) = (descriptor.is_in_group(), descriptor.is_segment());
        let needs_id =
            is_in_group || is_segment || descriptor.msg_flags & Md::SEGMENTATION_ALLOWED != 0;
        let (id, number, offset) = match self.next.filter(|_| is_logical) {
            Some(next) if next.is_mid_message && !is_segment => return Err(Reason::INCOMPLETE_MSG),
            Some(next) if next.is_in_group != is_in_group => return Err(Reason::INCOMPLETE_GROUP),
            Some(next) if next.persistence != descriptor.persistence => {
                return Err(Reason::INCONSISTENT_PERSISTENCE);
            }
            Some(next) if next.is_in_unit != is_in_unit => return Err(Reason::INCONSISTENT_UOW),
            Some(next) => (next.group_id, next.number, next.offset),
            None if !needs_id => (Id::NONE, 1, 0),
            None if is_logical => (new_id(), 1, 0),
            None => (
                if descriptor.group_id.is_none() { new_id() } else { descriptor.group_id },
                if is_in_group { descriptor.msg_seq_number } else { 1 },
                if is_segment { descriptor.offset } else { 0 },
            ),
        };
        (descriptor.group_id, descriptor.msg_seq_number, descriptor.offset) = (id, number, offset);
        descriptor.msg_flags |= if is_in_group { Md::MSG_IN_GROUP } else { 0 }
            | if is_segment { Md::SEGMENT } else { 0 };
        Ok(())
    }
}
