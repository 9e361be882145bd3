//! The attributes of AUTHINFO objects. Only IDPWOS is ever used: the rest cannot be given a server.

use libmqm_sys::pcf::*;

use super::shared::{Types, never_run, rows_of};
use super::words::*;
use super::*;

const OS: Types = 1;
const LDAP: Types = 2;
const OCSP: Types = 4;
const CRL: Types = 8;
const ALL: Types = OS | LDAP | OCSP | CRL;

pub(super) static OF_OS: &[Attribute] = &rows_of!(ROWS, OS);
pub(super) static OF_LDAP: &[Attribute] = &never_run(rows_of!(ROWS, LDAP));
pub(super) static OF_OCSP: &[Attribute] = &rows_of!(ROWS, OCSP);
pub(super) static OF_CRL: &[Attribute] = &rows_of!(ROWS, CRL);
pub(crate) static OF_ANY: &[Attribute] = &rows_of!(ROWS, ALL);

words! {
    ADOPTION: YES = MQADPCTX_YES, NO = MQADPCTX_NO;
    AUTHENTICATION: OS = MQAUTHENTICATE_OS, PAM = MQAUTHENTICATE_PAM;
    AUTHORIZATION: OS = MQLDAP_AUTHORMD_OS, SEARCHGRP = MQLDAP_AUTHORMD_SEARCHGRP,
        SEARCHUSR = MQLDAP_AUTHORMD_SEARCHUSR, SRCHGRPSN = MQLDAP_AUTHORMD_SRCHGRPSN;
    AUTH_TYPE: IDPWOS = MQAIT_IDPW_OS, IDPWLDAP = MQAIT_IDPW_LDAP, OCSP = MQAIT_OCSP,
        CRLLDAP = MQAIT_CRL_LDAP;
    CHECKING: OPTIONAL = MQCHK_OPTIONAL, NONE = MQCHK_NONE, REQUIRED = MQCHK_REQUIRED,
        REQDADM = MQCHK_REQUIRED_ADMIN;
    NESTING: NO = MQLDAP_NESTGRP_NO, YES = MQLDAP_NESTGRP_YES;
    SECURE_LDAP: NO = MQSECCOMM_NO, YES = MQSECCOMM_YES, ANON = MQSECCOMM_ANON;
}

const fn auth_type(word: &'static str) -> Attribute {
    choice("AUTHTYPE", MQIA_AUTH_INFO_TYPE, AUTH_TYPE).with_default(word).constant()
}

#[rustfmt::skip]
const ROWS: &[(Types, Attribute)] = &[
    (OS | LDAP, choice("ADOPTCTX", MQIA_ADOPT_CONTEXT, ADOPTION).acted_on()),
    (ALL, ALTERATION_DATE),
    (ALL, ALTERATION_TIME),
    (OS, choice("AUTHENMD", MQIA_AUTHENTICATION_METHOD, AUTHENTICATION)
        .refused("passwords are checked only against the queue manager's own user file")),
    (LDAP, choice("AUTHORMD", MQIA_LDAP_AUTHORMD, AUTHORIZATION)),
    (OS, auth_type("IDPWOS")),
    (LDAP, auth_type("IDPWLDAP")),
    (OCSP, auth_type("OCSP")),
    (CRL, auth_type("CRLLDAP")),
    (LDAP, text("BASEDNG", MQCA_LDAP_BASE_DN_GROUPS, 1024)),
    (LDAP, text("BASEDNU", MQCA_LDAP_BASE_DN_USERS, 1024)),
    (OS, choice("CHCKCLNT", MQIA_CHECK_CLIENT_BINDING, CHECKING).with_default("REQDADM").acted_on()),
    (LDAP, choice("CHCKCLNT", MQIA_CHECK_CLIENT_BINDING, CHECKING).with_default("REQUIRED")),
    (OS | LDAP, choice("CHCKLOCL", MQIA_CHECK_LOCAL_BINDING, CHECKING).acted_on()),
    (LDAP, text("CLASSGRP", MQCA_LDAP_GROUP_OBJECT_CLASS, 128)),
    (LDAP, text("CLASSUSR", MQCA_LDAP_USER_OBJECT_CLASS, 128)),
    (LDAP | CRL, text("CONNAME", MQCA_AUTH_INFO_CONN_NAME, 264).refused("no LDAP server is ever asked")),
    (ALL, text("DESCR", MQCA_AUTH_INFO_DESC, 64).acted_on()),
    (OS | LDAP, integer("FAILDLAY", MQIA_AUTHENTICATION_FAIL_DELAY, 0, 60, 1).acted_on()),
    (LDAP, text("FINDGRP", MQCA_LDAP_FIND_GROUP_FIELD, 128)),
    (LDAP, text("GRPFIELD", MQCA_LDAP_GROUP_ATTR_FIELD, 128)),
    (LDAP | CRL, text("LDAPPWD", MQCA_LDAP_PASSWORD, 32).refused(UNPROTECTED_SECRET)),
    (LDAP | CRL, text("LDAPUSER", MQCA_LDAP_USER_NAME, 1024)),
    (LDAP, choice("NESTGRP", MQIA_LDAP_NESTGRP, NESTING)),
    (OCSP, text("OCSPURL", MQCA_AUTH_INFO_OCSP_URL, 256).refused(NO_REVOCATION)),
    (LDAP, choice("SECCOMM", MQIA_LDAP_SECURE_COMM, SECURE_LDAP)),
    (LDAP, text("SHORTUSR", MQCA_LDAP_SHORT_USER_FIELD, 128)),
    (LDAP, text("USRFIELD", MQCA_LDAP_USER_ATTR_FIELD, 128)),
];
