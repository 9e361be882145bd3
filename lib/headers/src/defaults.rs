//! The initial values of structures.

use libmqm_default::pcf::*;
use libmqm_default::*;
use libmqm_sys::MQCCSI_APPL;

use crate::bindings::{self, Structure};

/// The value of a structure or a field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Contents {
    Number(i64),
    /// An MQCHAR or an MQBYTE.
    Byte(u8),
    /// No default points to anything.
    Null,
    Elements(Vec<Contents>),
    /// In the structure's order.
    Fields(Vec<Contents>),
}

pub(crate) trait ToContents {
    fn to_contents(&self) -> Contents;
}

macro_rules! scalars {
    ($($type:ty: $convert:expr;)*) => {$(
        impl ToContents for $type {
            fn to_contents(&self) -> Contents {
                $convert(*self)
            }
        }
    )*};
}

scalars! {
    i32: |number| Contents::Number(i64::from(number));
    i64: Contents::Number;
    u8: Contents::Byte;
    i8: |character: i8| Contents::Byte(character.cast_unsigned());
}

impl<T> ToContents for *mut T {
    fn to_contents(&self) -> Contents {
        Contents::Null
    }
}

impl<T: ToContents, const LENGTH: usize> ToContents for [T; LENGTH] {
    fn to_contents(&self) -> Contents {
        Contents::Elements(self.iter().map(T::to_contents).collect())
    }
}

/// One `MQxx_DEFAULT`.
pub struct Initializer {
    pub name: &'static str,
    pub structure: &'static Structure,
    pub fields: Vec<Contents>,
}

/// Fields for which `libmqm-default` has 1208, where C programs expect their own character set.
const APPLICATION_CCSIDS: &[(&str, &str)] =
    &[("MQCHARV", "VSCCSID"), ("MQIMPO", "RequestedCCSID"), ("MQSMPO", "ValueCCSID")];

fn correct(structure: &Structure, values: &mut [Contents]) {
    for (field, value) in structure.fields.iter().zip(values) {
        if APPLICATION_CCSIDS.contains(&(structure.name, field.name)) {
            *value = Contents::Number(MQCCSI_APPL.into());
        } else if let (Some(inner), Contents::Fields(values)) =
            (bindings::structure(field.spelling), value)
        {
            correct(inner, values);
        }
    }
}

fn initializer(name: &'static str, value: &dyn ToContents) -> Initializer {
    let structure = name.split('_').next().and_then(bindings::structure);
    let (Some(structure), Contents::Fields(mut fields)) = (structure, value.to_contents()) else {
        panic!("{name} is not named after a structure");
    };
    correct(structure, &mut fields);
    Initializer { name, structure, fields }
}

/// Every structure has one, except MQCBC, which only the library fills in. MQCD has two.
pub fn initializers() -> Vec<Initializer> {
    macro_rules! list {
        ($($name:ident)*) => { vec![$(initializer(stringify!($name), &$name)),*] };
    }
    list! {
        MQAIR_DEFAULT MQBMHO_DEFAULT MQBNO_DEFAULT MQBO_DEFAULT MQCBD_DEFAULT MQCD_DEFAULT
        MQCD_CLIENT_CONN_DEFAULT MQCHARV_DEFAULT MQCIH_DEFAULT MQCMHO_DEFAULT MQCNO_DEFAULT
        MQCSP_DEFAULT MQCTLO_DEFAULT MQDH_DEFAULT MQDLH_DEFAULT MQDMHO_DEFAULT MQDMPO_DEFAULT
        MQGMO_DEFAULT MQIIH_DEFAULT MQIMPO_DEFAULT MQMD_DEFAULT MQMD1_DEFAULT MQMD2_DEFAULT
        MQMDE_DEFAULT MQMHBO_DEFAULT MQOD_DEFAULT MQOR_DEFAULT MQPD_DEFAULT MQPMO_DEFAULT
        MQRFH_DEFAULT MQRFH2_DEFAULT MQRMH_DEFAULT MQRR_DEFAULT MQSCO_DEFAULT MQSD_DEFAULT
        MQSMPO_DEFAULT MQSRO_DEFAULT MQSTS_DEFAULT MQTM_DEFAULT MQTMC2_DEFAULT MQWIH_DEFAULT
        MQXQH_DEFAULT

        MQCFBF_DEFAULT MQCFBS_DEFAULT MQCFGR_DEFAULT MQCFH_DEFAULT MQCFIF_DEFAULT MQCFIL_DEFAULT
        MQCFIL64_DEFAULT MQCFIN_DEFAULT MQCFIN64_DEFAULT MQCFSF_DEFAULT MQCFSL_DEFAULT
        MQCFST_DEFAULT MQEPH_DEFAULT
    }
}
