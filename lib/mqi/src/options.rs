//! The option words of MQOPEN, MQCLOSE, MQPUT and MQGET, and the combinations that are valid.

use std::ops::BitOr;

use serde::{Deserialize, Serialize};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::Reason;

macro_rules! options {
    ($(#[$doc:meta])* $type:ident { $($name:ident = $constant:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        #[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
        #[repr(transparent)]
        pub struct $type(pub i32);

        impl $type {
            /// No option.
            pub const NONE: Self = Self(0);
            $(
                #[doc = concat!("`", stringify!($constant), "`")]
                pub const $name: Self = Self(libmqm_sys::$constant);
            )*
            const KNOWN: i32 = 0 $(| libmqm_sys::$constant)*;

            /// Whether any of `options` is set.
            pub fn has(self, options: Self) -> bool {
                self.0 & options.0 != 0
            }

            /// These options, less any of `options`.
            #[must_use]
            pub fn without(self, options: Self) -> Self {
                Self(self.0 & !options.0)
            }

            fn at_most_one_of_each(self, groups: &[Self]) -> Result<(), Reason> {
                let clash = groups.iter().any(|group| (self.0 & group.0).count_ones() > 1);
                if clash || self.0 & !Self::KNOWN != 0 { Err(Reason::OPTIONS_ERROR) } else { Ok(()) }
            }
        }

        impl BitOr for $type {
            type Output = Self;

            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }
    };
}

options! {
    /// What a queue is opened for (`MQOO_*`). Combine them with `|`.
    OpenOptions {
        INPUT_AS_Q_DEF = MQOO_INPUT_AS_Q_DEF,
        INPUT_SHARED = MQOO_INPUT_SHARED,
        INPUT_EXCLUSIVE = MQOO_INPUT_EXCLUSIVE,
        BROWSE = MQOO_BROWSE,
        OUTPUT = MQOO_OUTPUT,
        INQUIRE = MQOO_INQUIRE,
        SET = MQOO_SET,
        SAVE_ALL_CONTEXT = MQOO_SAVE_ALL_CONTEXT,
        PASS_IDENTITY_CONTEXT = MQOO_PASS_IDENTITY_CONTEXT,
        PASS_ALL_CONTEXT = MQOO_PASS_ALL_CONTEXT,
        SET_IDENTITY_CONTEXT = MQOO_SET_IDENTITY_CONTEXT,
        SET_ALL_CONTEXT = MQOO_SET_ALL_CONTEXT,
        ALTERNATE_USER_AUTHORITY = MQOO_ALTERNATE_USER_AUTHORITY,
        FAIL_IF_QUIESCING = MQOO_FAIL_IF_QUIESCING,
        BIND_ON_OPEN = MQOO_BIND_ON_OPEN,
        BIND_NOT_FIXED = MQOO_BIND_NOT_FIXED,
        BIND_ON_GROUP = MQOO_BIND_ON_GROUP,
        RESOLVE_NAMES = MQOO_RESOLVE_NAMES,
        RESOLVE_LOCAL_Q = MQOO_RESOLVE_LOCAL_Q,
        CO_OP = MQOO_CO_OP,
        READ_AHEAD = MQOO_READ_AHEAD,
        NO_READ_AHEAD = MQOO_NO_READ_AHEAD,
        NO_MULTICAST = MQOO_NO_MULTICAST,
    }
}

options! {
    /// How a queue is closed (`MQCO_*`).
    CloseOptions {
        DELETE = MQCO_DELETE,
        DELETE_PURGE = MQCO_DELETE_PURGE,
        KEEP_SUB = MQCO_KEEP_SUB,
        REMOVE_SUB = MQCO_REMOVE_SUB,
        QUIESCE = MQCO_QUIESCE,
    }
}

options! {
    /// How a message is put (`MQPMO_*`). Combine them with `|`.
    PutOptions {
        SYNCPOINT = MQPMO_SYNCPOINT,
        NO_SYNCPOINT = MQPMO_NO_SYNCPOINT,
        NEW_MSG_ID = MQPMO_NEW_MSG_ID,
        NEW_CORREL_ID = MQPMO_NEW_CORREL_ID,
        DEFAULT_CONTEXT = MQPMO_DEFAULT_CONTEXT,
        NO_CONTEXT = MQPMO_NO_CONTEXT,
        PASS_IDENTITY_CONTEXT = MQPMO_PASS_IDENTITY_CONTEXT,
        PASS_ALL_CONTEXT = MQPMO_PASS_ALL_CONTEXT,
        SET_IDENTITY_CONTEXT = MQPMO_SET_IDENTITY_CONTEXT,
        SET_ALL_CONTEXT = MQPMO_SET_ALL_CONTEXT,
        ALTERNATE_USER_AUTHORITY = MQPMO_ALTERNATE_USER_AUTHORITY,
        FAIL_IF_QUIESCING = MQPMO_FAIL_IF_QUIESCING,
        LOGICAL_ORDER = MQPMO_LOGICAL_ORDER,
        ASYNC_RESPONSE = MQPMO_ASYNC_RESPONSE,
        SYNC_RESPONSE = MQPMO_SYNC_RESPONSE,
        RESOLVE_LOCAL_Q = MQPMO_RESOLVE_LOCAL_Q,
        RETAIN = MQPMO_RETAIN,
        NOT_OWN_SUBS = MQPMO_NOT_OWN_SUBS,
        WARN_IF_NO_SUBS_MATCHED = MQPMO_WARN_IF_NO_SUBS_MATCHED,
        SUPPRESS_REPLYTO = MQPMO_SUPPRESS_REPLYTO,
        SCOPE_QMGR = MQPMO_SCOPE_QMGR,
    }
}

options! {
    /// How a message is got (`MQGMO_*`). Combine them with `|`.
    GetOptions {
        SYNCPOINT = MQGMO_SYNCPOINT,
        SYNCPOINT_IF_PERSISTENT = MQGMO_SYNCPOINT_IF_PERSISTENT,
        NO_SYNCPOINT = MQGMO_NO_SYNCPOINT,
        BROWSE_FIRST = MQGMO_BROWSE_FIRST,
        BROWSE_NEXT = MQGMO_BROWSE_NEXT,
        BROWSE_MSG_UNDER_CURSOR = MQGMO_BROWSE_MSG_UNDER_CURSOR,
        MSG_UNDER_CURSOR = MQGMO_MSG_UNDER_CURSOR,
        LOCK = MQGMO_LOCK,
        ACCEPT_TRUNCATED_MSG = MQGMO_ACCEPT_TRUNCATED_MSG,
        SET_SIGNAL = MQGMO_SET_SIGNAL,
        FAIL_IF_QUIESCING = MQGMO_FAIL_IF_QUIESCING,
        CONVERT = MQGMO_CONVERT,
        LOGICAL_ORDER = MQGMO_LOGICAL_ORDER,
        COMPLETE_MSG = MQGMO_COMPLETE_MSG,
        ALL_MSGS_AVAILABLE = MQGMO_ALL_MSGS_AVAILABLE,
        ALL_SEGMENTS_AVAILABLE = MQGMO_ALL_SEGMENTS_AVAILABLE,
        PROPERTIES_FORCE_MQRFH2 = MQGMO_PROPERTIES_FORCE_MQRFH2,
        NO_PROPERTIES = MQGMO_NO_PROPERTIES,
        PROPERTIES_IN_HANDLE = MQGMO_PROPERTIES_IN_HANDLE,
        PROPERTIES_COMPATIBILITY = MQGMO_PROPERTIES_COMPATIBILITY,
    }
}

options! {
    /// How to subscribe (`MQSO_*`). Combine them with `|`.
    SubscribeOptions {
        CREATE = MQSO_CREATE,
        RESUME = MQSO_RESUME,
        ALTER = MQSO_ALTER,
        DURABLE = MQSO_DURABLE,
        MANAGED = MQSO_MANAGED,
        NEW_PUBLICATIONS_ONLY = MQSO_NEW_PUBLICATIONS_ONLY,
        PUBLICATIONS_ON_REQUEST = MQSO_PUBLICATIONS_ON_REQUEST,
        WILDCARD_CHAR = MQSO_WILDCARD_CHAR,
        WILDCARD_TOPIC = MQSO_WILDCARD_TOPIC,
        FIXED_USERID = MQSO_FIXED_USERID,
        ANY_USERID = MQSO_ANY_USERID,
        SET_CORREL_ID = MQSO_SET_CORREL_ID,
        SET_IDENTITY_CONTEXT = MQSO_SET_IDENTITY_CONTEXT,
        FAIL_IF_QUIESCING = MQSO_FAIL_IF_QUIESCING,
        SCOPE_QMGR = MQSO_SCOPE_QMGR,
        READ_AHEAD = MQSO_READ_AHEAD,
        NO_READ_AHEAD = MQSO_NO_READ_AHEAD,
        NO_MULTICAST = MQSO_NO_MULTICAST,
    }
}

impl SubscribeOptions {
    /// Fails with 2046 if an option is unknown, two clash, or they ask for nothing.
    #[doc(hidden)]
    pub fn check(self) -> Result<(), Reason> {
        if !self.has(Self::CREATE | Self::RESUME | Self::ALTER) {
            return Err(Reason::OPTIONS_ERROR);
        }
        self.at_most_one_of_each(&[
            Self::WILDCARD_CHAR | Self::WILDCARD_TOPIC,
            Self::FIXED_USERID | Self::ANY_USERID,
            Self::READ_AHEAD | Self::NO_READ_AHEAD,
        ])
    }
}

impl OpenOptions {
    /// Those of a handle on which a put with these options is allowed.
    #[doc(hidden)]
    pub fn for_put1(put: PutOptions) -> Self {
        let context = [
            (PutOptions::SET_ALL_CONTEXT, Self::SET_ALL_CONTEXT),
            (PutOptions::SET_IDENTITY_CONTEXT, Self::SET_IDENTITY_CONTEXT),
            (PutOptions::PASS_ALL_CONTEXT, Self::PASS_ALL_CONTEXT),
            (PutOptions::PASS_IDENTITY_CONTEXT, Self::PASS_IDENTITY_CONTEXT),
            (PutOptions::ALTERNATE_USER_AUTHORITY, Self::ALTERNATE_USER_AUTHORITY),
        ];
        context.into_iter().filter(|row| put.has(row.0)).fold(Self::OUTPUT, |all, row| all | row.1)
    }

    const INPUT: Self =
        Self(Self::INPUT_AS_Q_DEF.0 | Self::INPUT_SHARED.0 | Self::INPUT_EXCLUSIVE.0);

    /// Whether messages may be removed.
    pub fn is_input(self) -> bool {
        self.has(Self::INPUT)
    }

    /// Fails with 2046 if an option is unknown, two clash, or they allow nothing.
    #[doc(hidden)]
    pub fn check(self) -> Result<(), Reason> {
        let context = Self::PASS_IDENTITY_CONTEXT
            | Self::PASS_ALL_CONTEXT
            | Self::SET_IDENTITY_CONTEXT
            | Self::SET_ALL_CONTEXT;
        let is_sound = self
            .has(Self::INPUT | Self::BROWSE | Self::OUTPUT | Self::INQUIRE | Self::SET)
            && (self.has(Self::OUTPUT) || !self.has(context))
            && (self.is_input() || !self.has(Self::SAVE_ALL_CONTEXT));
        if !is_sound {
            return Err(Reason::OPTIONS_ERROR);
        }
        self.at_most_one_of_each(&[
            Self::INPUT,
            Self::BIND_ON_OPEN | Self::BIND_NOT_FIXED | Self::BIND_ON_GROUP,
            Self::READ_AHEAD | Self::NO_READ_AHEAD,
        ])
    }

    /// Fails unless a handle opened like this may put with that context.
    #[doc(hidden)]
    pub fn check_context(self, put: PutOptions) -> Result<(), Reason> {
        let set_identity = Self::SET_ALL_CONTEXT | Self::SET_IDENTITY_CONTEXT;
        let pass_all = Self::SET_ALL_CONTEXT | Self::PASS_ALL_CONTEXT;
        let pass_identity = set_identity | pass_all | Self::PASS_IDENTITY_CONTEXT;
        let needs = [
            (PutOptions::SET_ALL_CONTEXT, Self::SET_ALL_CONTEXT, Reason::NOT_OPEN_FOR_SET_ALL),
            (PutOptions::SET_IDENTITY_CONTEXT, set_identity, Reason::NOT_OPEN_FOR_SET_IDENT),
            (PutOptions::PASS_ALL_CONTEXT, pass_all, Reason::NOT_OPEN_FOR_PASS_ALL),
            (PutOptions::PASS_IDENTITY_CONTEXT, pass_identity, Reason::NOT_OPEN_FOR_PASS_IDENT),
        ];
        let unmet =
            needs.into_iter().find(|&(option, needed, _)| put.has(option) && !self.has(needed));
        unmet.map_or(Ok(()), |(_, _, reason)| Err(reason))
    }
}

impl CloseOptions {
    /// Fails with 2046 if an option is unknown or two clash.
    #[doc(hidden)]
    pub fn check(self) -> Result<(), Reason> {
        self.at_most_one_of_each(&[Self::DELETE
            | Self::DELETE_PURGE
            | Self::KEEP_SUB
            | Self::REMOVE_SUB])
    }
}

impl PutOptions {
    pub(crate) const ALL_CONTEXT: Self = Self(Self::PASS_ALL_CONTEXT.0 | Self::SET_ALL_CONTEXT.0);
    pub(crate) const IDENTITY_CONTEXT: Self =
        Self(Self::PASS_IDENTITY_CONTEXT.0 | Self::SET_IDENTITY_CONTEXT.0);

    /// Fails with 2046 if an option is unknown or two clash.
    #[doc(hidden)]
    pub fn check(self) -> Result<(), Reason> {
        self.at_most_one_of_each(&[
            Self::SYNCPOINT | Self::NO_SYNCPOINT,
            Self::DEFAULT_CONTEXT | Self::NO_CONTEXT | Self::ALL_CONTEXT | Self::IDENTITY_CONTEXT,
            Self::ASYNC_RESPONSE | Self::SYNC_RESPONSE,
        ])
    }
}

impl GetOptions {
    const BROWSE: Self =
        Self(Self::BROWSE_FIRST.0 | Self::BROWSE_NEXT.0 | Self::BROWSE_MSG_UNDER_CURSOR.0);

    /// Whether the message stays on its queue.
    pub fn is_browse(self) -> bool {
        self.has(Self::BROWSE)
    }

    /// Whether the browse cursor, not a search, names the message.
    pub fn is_under_cursor(self) -> bool {
        self.has(Self::BROWSE_MSG_UNDER_CURSOR | Self::MSG_UNDER_CURSOR)
    }

    /// Those of the options that ask for a whole group or logical message to be there.
    #[doc(hidden)]
    pub fn wholeness(self) -> Self {
        Self(
            self.0
                & (Self::COMPLETE_MSG | Self::ALL_MSGS_AVAILABLE | Self::ALL_SEGMENTS_AVAILABLE).0,
        )
    }

    /// Fails with 2046 if an option is unknown or two clash.
    #[doc(hidden)]
    pub fn check(self) -> Result<(), Reason> {
        if self.has(Self::LOCK) && !self.is_browse() {
            return Err(Reason::OPTIONS_ERROR);
        }
        let syncpoint = Self::SYNCPOINT | Self::SYNCPOINT_IF_PERSISTENT;
        self.at_most_one_of_each(&[
            syncpoint | Self::NO_SYNCPOINT,
            syncpoint | Self::BROWSE,
            Self::BROWSE | Self::MSG_UNDER_CURSOR,
            Self::SET_SIGNAL | Self::MSG_UNDER_CURSOR | Self::BROWSE_MSG_UNDER_CURSOR,
            Self::PROPERTIES_FORCE_MQRFH2
                | Self::NO_PROPERTIES
                | Self::PROPERTIES_IN_HANDLE
                | Self::PROPERTIES_COMPATIBILITY,
        ])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clashing_and_unknown_options_are_refused() {
        let refused = [
            OpenOptions::NONE.check(),
            (OpenOptions::INPUT_SHARED | OpenOptions::INPUT_EXCLUSIVE).check(),
            (OpenOptions::BROWSE | OpenOptions::SET_ALL_CONTEXT).check(),
            (PutOptions::SYNCPOINT | PutOptions::NO_SYNCPOINT).check(),
            PutOptions(i32::MIN).check(),
            (GetOptions::SYNCPOINT | GetOptions::BROWSE_NEXT).check(),
            (GetOptions::MSG_UNDER_CURSOR | GetOptions::BROWSE_FIRST).check(),
        ];
        assert_eq!(refused, [Err(Reason::OPTIONS_ERROR); 7]);
        assert_eq!((GetOptions::NO_SYNCPOINT | GetOptions::BROWSE_NEXT).check(), Ok(()));
    }
}
