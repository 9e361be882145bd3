//! The option words of MQOPEN, MQPUT and MQGET, and the combinations that are valid.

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
        SET_IDENTITY_CONTEXT = MQOO_SET_IDENTITY_CONTEXT,
        SET_ALL_CONTEXT = MQOO_SET_ALL_CONTEXT,
        FAIL_IF_QUIESCING = MQOO_FAIL_IF_QUIESCING,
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
        SET_IDENTITY_CONTEXT = MQPMO_SET_IDENTITY_CONTEXT,
        SET_ALL_CONTEXT = MQPMO_SET_ALL_CONTEXT,
        FAIL_IF_QUIESCING = MQPMO_FAIL_IF_QUIESCING,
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
        ACCEPT_TRUNCATED_MSG = MQGMO_ACCEPT_TRUNCATED_MSG,
        SET_SIGNAL = MQGMO_SET_SIGNAL,
        FAIL_IF_QUIESCING = MQGMO_FAIL_IF_QUIESCING,
    }
}

impl OpenOptions {
    const INPUT: Self =
        Self(Self::INPUT_AS_Q_DEF.0 | Self::INPUT_SHARED.0 | Self::INPUT_EXCLUSIVE.0);

    /// Whether messages may be removed.
    pub fn is_input(self) -> bool {
        self.has(Self::INPUT)
    }

    /// Fails with 2046 if an option is unknown, two clash, or they allow nothing.
    pub fn check(self) -> Result<(), Reason> {
        let sets_context = self.has(Self::SET_IDENTITY_CONTEXT | Self::SET_ALL_CONTEXT);
        let allows_something = self.has(Self::INPUT | Self::BROWSE | Self::OUTPUT);
        if !allows_something || (sets_context && !self.has(Self::OUTPUT)) {
            return Err(Reason::OPTIONS_ERROR);
        }
        self.at_most_one_of_each(&[Self::INPUT])
    }
}

impl PutOptions {
    /// Fails with 2046 if an option is unknown or two clash.
    pub fn check(self) -> Result<(), Reason> {
        let sets_context = Self::SET_IDENTITY_CONTEXT | Self::SET_ALL_CONTEXT;
        self.at_most_one_of_each(&[
            Self::SYNCPOINT | Self::NO_SYNCPOINT,
            Self::DEFAULT_CONTEXT | Self::NO_CONTEXT | sets_context,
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

    /// Fails with 2046 if an option is unknown or two clash.
    pub fn check(self) -> Result<(), Reason> {
        let syncpoint = Self::SYNCPOINT | Self::SYNCPOINT_IF_PERSISTENT;
        self.at_most_one_of_each(&[
            syncpoint | Self::NO_SYNCPOINT,
            syncpoint | Self::BROWSE,
            Self::BROWSE | Self::MSG_UNDER_CURSOR,
            Self::SET_SIGNAL | Self::MSG_UNDER_CURSOR | Self::BROWSE_MSG_UNDER_CURSOR,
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
