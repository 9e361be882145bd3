//! Names of queues and queue managers.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Text;

const NAME_BYTES: usize = 48;

/// Why a text cannot name a queue or a queue manager.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NameError {
    #[error("a name cannot be empty")]
    Empty,
    #[error("a name has at most {NAME_BYTES} characters")]
    TooLong,
    #[error("a name cannot hold {0:?}, only letters, digits and . _ / %")]
    Character(char),
}

fn check(name: &str) -> Result<(), NameError> {
    match name.chars().find(|c| !c.is_ascii_alphanumeric() && !"._/%".contains(*c)) {
        Some(character) => Err(NameError::Character(character)),
        None if name.is_empty() => Err(NameError::Empty),
        None if name.len() > NAME_BYTES => Err(NameError::TooLong),
        None => Ok(()),
    }
}

macro_rules! name {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(Text<NAME_BYTES>);

        impl $name {
            pub fn as_str(&self) -> &str {
                std::str::from_utf8(self.0.trimmed()).expect("a name is ASCII")
            }

            /// The name as a blank-padded MQI field.
            pub fn field(&self) -> Text<NAME_BYTES> {
                self.0
            }

            pub fn from_field(field: &Text<NAME_BYTES>) -> Result<Self, NameError> {
                String::from_utf8_lossy(field.trimmed()).parse()
            }
        }

        impl FromStr for $name {
            type Err = NameError;

            fn from_str(name: &str) -> Result<Self, NameError> {
                check(name).map(|()| Self(Text::truncating(name)))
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
    QueueName
}

name! {
    /// A valid queue manager name. Letter case matters.
    QueueManagerName
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_up_to_48_of_ibms_characters() {
        assert_eq!("a.B_9/%".parse::<QueueName>().unwrap().as_str(), "a.B_9/%");
        assert!("Q".repeat(48).parse::<QueueName>().is_ok());
        assert_eq!("Q".repeat(49).parse::<QueueName>(), Err(NameError::TooLong));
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
