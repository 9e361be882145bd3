//! Each structure's identifier, reason and versions.

#![allow(unsafe_code)]

use std::ffi::CStr;
use std::mem::offset_of;

use libmqm_sys::{self as mq, MQLONG};

use crate::descriptor::Descriptor;
use crate::structure::Layout;

/// Each version is given by its last field. It ends there and not after the padding that follows,
/// which some bindings leave out.
macro_rules! lengths {
    ($type:ty, $($($last:ident).+),+) => {
        &[$(offset_of!($type, $($last).+) + field_bytes(|it: &$type| &it.$($last).+)),+]
    };
}

macro_rules! layouts {
    ($($type:ty: $id:ident, $error:ident, [$($($last:ident).+),+];)*) => {$(
        // SAFETY: these hold only integers and raw pointers, and a field ends within its structure.
        unsafe impl Layout for $type {
            const ID: &CStr = mq::$id;
            const LENGTHS: &[usize] = lengths!($type, $($($last).+),+);
            const ERROR: MQLONG = mq::$error;
        }
    )*};
}

const fn field_bytes<T, Field>(_: fn(&T) -> &Field) -> usize {
    size_of::<Field>()
}

layouts! {
    Descriptor: MQMD_STRUC_ID, MQRC_MD_ERROR, [fields.appl_origin_data, fields.original_length];
    mq::MQBMHO: MQBMHO_STRUC_ID, MQRC_BMHO_ERROR, [Options];
    mq::MQBO: MQBO_STRUC_ID, MQRC_BO_ERROR, [Options];
    mq::MQCBD: MQCBD_STRUC_ID, MQRC_CBD_ERROR, [MaxMsgLength];
    mq::MQCMHO: MQCMHO_STRUC_ID, MQRC_CMHO_ERROR, [Options];
    mq::MQCNO: MQCNO_STRUC_ID, MQRC_CNO_ERROR, [
        Options, ClientConnPtr, ConnTag, SSLConfigOffset, SecurityParmsPtr, CCDTUrlLength, ApplName,
        BalanceParmsOffset
    ];
    mq::MQCSP: MQCSP_STRUC_ID, MQRC_CSP_ERROR, [CSPPasswordLength, InitialKeyLength, TokenLength];
    mq::MQCTLO: MQCTLO_STRUC_ID, MQRC_CTLO_ERROR, [ConnectionArea];
    mq::MQDMHO: MQDMHO_STRUC_ID, MQRC_DMHO_ERROR, [Options];
    mq::MQDMPO: MQDMPO_STRUC_ID, MQRC_DMPO_ERROR, [Options];
    mq::MQGMO: MQGMO_STRUC_ID, MQRC_GMO_ERROR, [ResolvedQName, Reserved1, ReturnedLength, MsgHandle];
    mq::MQIMPO: MQIMPO_STRUC_ID, MQRC_IMPO_ERROR, [TypeString];
    mq::MQMHBO: MQMHBO_STRUC_ID, MQRC_MHBO_ERROR, [Options];
    mq::MQOD: MQOD_STRUC_ID, MQRC_OD_ERROR, [
        AlternateUserId, ResponseRecPtr, ResolvedQMgrName, ResolvedType
    ];
    mq::MQPD: MQPD_STRUC_ID, MQRC_PD_ERROR, [CopyOptions];
    mq::MQPMO: MQPMO_STRUC_ID, MQRC_PMO_ERROR, [ResolvedQMgrName, ResponseRecPtr, PubLevel];
    mq::MQSCO: MQSCO_STRUC_ID, MQRC_SCO_ERROR, [
        AuthInfoRecPtr, FipsRequired, EncryptionPolicySuiteB, CertificateValPolicy,
        CertificateLabel, KeyRepoPasswordLength
    ];
    mq::MQSD: MQSD_STRUC_ID, MQRC_SD_ERROR, [ResObjectString];
    mq::MQSRO: MQSRO_STRUC_ID, MQRC_SRO_ERROR, [NumPubs];
    mq::MQSMPO: MQSMPO_STRUC_ID, MQRC_SMPO_ERROR, [ValueCCSID];
    mq::MQSTS: MQSTS_STRUC_ID, MQRC_STS_ERROR, [ResolvedQMgrName, SubOptions];
}

// SAFETY: as for the others.
unsafe impl Layout for mq::MQCD {
    const ID: &CStr = c"";
    const VERSION_OFFSET: usize = offset_of!(mq::MQCD, Version);
    const LENGTHS: &[usize] = lengths! {
        mq::MQCD, ReceiveUserData, RemotePassword, MsgRetryInterval, ReceiveUserDataPtr,
        NetworkPriority, RemoteSecurityId, BatchHeartbeat, ChannelStatistics, ConnectionAffinity,
        DefReconnect, CertificateLabel, SPLProtection
    };
    const ERROR: MQLONG = mq::MQRC_CD_ERROR;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lengths_are_the_published_ones_less_padding() {
        assert_eq!(Descriptor::LENGTHS, [mq::MQMD_LENGTH_1, mq::MQMD_LENGTH_2]);
        assert_eq!(mq::MQGMO::LENGTHS, [72, 80, 100, 112]);
        assert_eq!(mq::MQPMO::LENGTHS, [128, 160, 184]);
        assert_eq!(mq::MQOD::LENGTHS, [168, 208, 344, 420]);
        assert_eq!(mq::MQSCO::LENGTHS, [536, 544, 560, 564, 628, 648]);
        let channel = [984, 1312, 1480, 1568, 1584, 1688, 1792, 1884, 1908, 1920, 1984, 1988];
        assert_eq!(mq::MQCD::LENGTHS, channel);
        assert_eq!(mq::MQCNO::LENGTHS, [12, 24, 152, 164, 200, 216, 252, 268]);
    }
}
