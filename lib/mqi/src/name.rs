//! Names of queues, queue managers and channels.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Id, Text};

const NAME_BYTES: usize = 48;

/// Why a text cannot name a queue or a queue manager.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NameError {
    #[error("a name cannot be empty")]
    Empty,
    #[error("a name has at most {0} characters")]
    TooLong(usize),
    #[error("a name cannot hold {0:?}, only letters, digits and . _ / %")]
    Character(char),
}

fn check(name: &str, bytes_max: usize) -> Result<(), NameError> {
    match name.chars().find(|c| !c.is_ascii_alphanumeric() && !"._/%".contains(*c)) {
        Some(character) => Err(NameError::Character(character)),
        None if name.is_empty() => Err(NameError::Empty),
        None if name.len() > bytes_max => Err(NameError::TooLong(bytes_max)),
        None => Ok(()),
    }
}

macro_rules! name {
    ($(#[$doc:meta])* $name:ident, $bytes:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(Text<$bytes>);

        impl $name {
            pub fn as_str(&self) -> &str {
                std::str::from_utf8(self.0.trimmed()).expect("a name is ASCII")
            }

            /// The name as a blank-padded MQI field.
            pub fn field(&self) -> Text<$bytes> {
                self.0
            }

            pub fn from_field(field: &Text<$bytes>) -> Result<Self, NameError> {
                String::from_utf8_lossy(field.trimmed()).parse()
            }
        }

        impl FromStr for $name {
            type Err = NameError;

            fn from_str(name: &str) -> Result<Self, NameError> {
                check(name, $bytes).map(|()| Self(Text::truncating(name)))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.pad(self.as_str())
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.as_str().fmt(formatter)
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}

name! {
    /// A valid queue name. Letter case matters.
    QueueName, NAME_BYTES
}

name! {
    /// A valid queue manager name. Letter case matters.
    QueueManagerName, NAME_BYTES
}

name! {
    /// A valid channel name. Letter case matters.
    ChannelName, 20
}

impl From<QueueManagerName> for QueueName {
    /// That of its transmission queue or its alias.
    fn from(name: QueueManagerName) -> Self {
        Self(name.0)
    }
}

impl ChannelName {
    /// What marks a message on the cluster's transmission queue as this channel's.
    pub fn correl_id(&self) -> Id {
        Id(Text::truncating(self.as_str()).0)
    }

    pub fn from_correl_id(id: Id) -> Option<Self> {
        let name: Self = str::from_utf8(id.0.trim_ascii_end()).ok()?.parse().ok()?;
        (name.correl_id() == id).then_some(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_up_to_48_of_ibms_characters() {
        assert_eq!("a.B_9/%".parse::<QueueName>().unwrap().as_str(), "a.B_9/%");
        assert!("Q".repeat(48).parse::<QueueName>().is_ok());
        assert_eq!("Q".repeat(49).parse::<QueueName>(), Err(NameError::TooLong(48)));
        assert_eq!("".parse::<QueueName>(), Err(NameError::Empty));
        assert_eq!("A B".parse::<QueueName>(), Err(NameError::Character(' ')));
    }

    #[test]
    fn a_field_ends_at_its_padding_or_its_nul() {
        for field in ["Q1", "Q1\0rubbish", "Q1  \0"] {
            assert_eq!(QueueName::from_field(&Text::truncating(field)).unwrap().as_str(), "Q1");
        }
    }
}
