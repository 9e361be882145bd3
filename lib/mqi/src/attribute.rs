//! The values of MQINQ and MQSET.

use serde::{Deserialize, Serialize};

/// The value of the attribute that a selector (`MQIA_*` or `MQCA_*`) names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Attribute {
    Integer(i32),
    /// Padded with blanks to the attribute's length.
    Text(Vec<u8>),
    /// Only another type of queue has it. A text would have had this length.
    NotApplicable {
        text_bytes: Option<usize>,
    },
}
