//! Authorities, and the classes of object that they are held on.

use std::fmt;
use std::ops::{BitAnd, BitOr};

use mqi::OpenOptions;

/// A set of authorities.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Authority(u32);

macro_rules! authorities {
    ($($name:ident = $bit:literal),*) => {
        impl Authority {
            $(pub const $name: Self = Self(1 << $bit);)*
            const NAMES: &[(&str, Self)] = &[$((stringify!($name), Self::$name)),*];
        }
    };
}

authorities! {
    ALTUSR = 0, BROWSE = 1, CHG = 2, CLR = 3, CONNECT = 4, CRT = 5, CTRL = 6, CTRLX = 7, DLT = 8,
    DSP = 9, GET = 10, INQ = 11, PASSALL = 12, PASSID = 13, PUB = 14, PUT = 15, RESUME = 16,
    SET = 17, SETALL = 18, SETID = 19, SUB = 20, SYSTEM = 21
}

macro_rules! all_of {
    ($($name:ident)*) => { Authority(0 $(| Authority::$name.0)*) };
}

impl Authority {
    pub const NONE: Self = Self(0);
    const ADMINISTRATION: Self = all_of!(CHG CLR CTRL CTRLX DLT DSP);

    /// Reads a list as MQSC spells it. ALL, ALLADM and ALLMQI mean those that `class` has.
    pub fn read(list: &str, class: ObjectClass) -> Result<Self, String> {
        let all = class.authorities();
        let one = |word: &str| match word {
            "NONE" => Ok(Self::NONE),
            "ALL" => Ok(all),
            "ALLADM" => Ok(all & Self::ADMINISTRATION),
            "ALLMQI" => Ok(all.without(Self::ADMINISTRATION | Self::SYSTEM)),
            _ => (Self::NAMES.iter().find(|(name, _)| *name == word))
                .map(|&(_, authority)| authority)
                .filter(|&authority| (all | Self::CRT).includes(authority))
                .ok_or_else(|| format!("OBJTYPE({class}) has no {word}, only CRT,{all}")),
        };
        list.split_terminator(',').try_fold(Self::NONE, |sum, word| Ok(sum | one(word)?))
    }

    /// What opening a queue with `options` needs of it.
    pub fn to_open(options: OpenOptions) -> Self {
        Self::where_true([
            (options.is_input(), Self::GET),
            (options.has(OpenOptions::BROWSE), Self::BROWSE),
            (options.has(OpenOptions::OUTPUT), Self::PUT),
            (options.has(OpenOptions::INQUIRE), Self::INQ),
            (options.has(OpenOptions::SET), Self::SET),
            (options.has(OpenOptions::PASS_IDENTITY_CONTEXT), Self::PASSID),
            (options.has(OpenOptions::PASS_ALL_CONTEXT), Self::PASSALL),
            (options.has(OpenOptions::SET_IDENTITY_CONTEXT), Self::SETID),
            (options.has(OpenOptions::SET_ALL_CONTEXT), Self::SETALL),
        ])
    }

    /// These, and the lesser context authorities that they imply.
    pub(crate) fn with_implied(self) -> Self {
        Self::where_true([
            (true, self),
            (self.includes(Self::SETALL), all_of!(SETID PASSALL PASSID)),
            (self.includes(Self::SETID) || self.includes(Self::PASSALL), Self::PASSID),
        ])
    }

    pub fn includes(self, other: Self) -> bool {
        self & other == other
    }

    #[must_use]
    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    fn where_true(cases: impl IntoIterator<Item = (bool, Self)>) -> Self {
        cases.into_iter().filter(|case| case.0).fold(Self::NONE, |sum, case| sum | case.1)
    }
}

impl BitOr for Authority {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Authority {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl fmt::Display for Authority {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let held = Self::NAMES.iter().filter(|(_, authority)| self.includes(*authority));
        let names: Vec<_> = held.map(|(name, _)| *name).collect();
        formatter.write_str(&if names.is_empty() { "NONE".to_owned() } else { names.join(",") })
    }
}

macro_rules! classes {
    ($($class:ident $keyword:literal: $($authority:ident)*;)*) => {
        /// An OBJTYPE.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum ObjectClass { $($class),* }

        impl ObjectClass {
            pub fn named(keyword: &str) -> Option<Self> {
                match keyword { $($keyword => Some(Self::$class),)* _ => None }
            }

            pub fn keyword(self) -> &'static str {
                match self { $(Self::$class => $keyword),* }
            }

            /// All that can be held on one object. CRT is held on the class.
            pub fn authorities(self) -> Authority {
                match self { $(Self::$class => all_of!(CHG DLT DSP $($authority)*)),* }
            }
        }
    };
}

classes! {
    AuthInfo "AUTHINFO": INQ;
    Channel "CHANNEL": CTRL CTRLX;
    ClientChannel "CLNTCONN": ;
    CommInfo "COMMINFO": INQ;
    Listener "LISTENER": CTRL;
    Namelist "NAMELIST": INQ;
    Process "PROCESS": INQ SET;
    Queue "QUEUE": BROWSE CLR GET INQ PASSALL PASSID PUT SET SETALL SETID;
    QueueManager "QMGR": ALTUSR CONNECT CTRL INQ SET SETALL SETID SYSTEM;
    RemoteQueueManager "RQMNAME": BROWSE CLR GET INQ PASSALL PASSID PUT SET SETALL SETID;
    Service "SERVICE": CTRL;
    Topic "TOPIC": ALTUSR CLR CTRL PASSALL PASSID PUB RESUME SETALL SETID SUB;
}

impl fmt::Display for ObjectClass {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.keyword())
    }
}
