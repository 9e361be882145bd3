//! The attributes of listeners, processes, services and namelists.

use libmqm_sys::pcf::*;

use super::words::*;
use super::*;

words! {
    APPLICATION_TYPE: UNIX = MQAT_UNIX, DEF = MQAT_DEFAULT, CICS = MQAT_CICS, DOS = MQAT_DOS,
        IMS = MQAT_IMS, MVS = MQAT_MVS, NOTESAGENT = MQAT_NOTES_AGENT, NSK = MQAT_NSK,
        OS2 = MQAT_OS2, OS400 = MQAT_OS400, VMS = MQAT_VMS, WINDOWS = MQAT_WINDOWS,
        WINDOWSNT = MQAT_WINDOWS_NT, WLM = MQAT_WLM;
    CONTROL: MANUAL = MQSVC_CONTROL_MANUAL, QMGR = MQSVC_CONTROL_Q_MGR,
        STARTONLY = MQSVC_CONTROL_Q_MGR_START;
    SERVICE_TYPE: COMMAND = MQSVC_TYPE_COMMAND, SERVER = MQSVC_TYPE_SERVER;
}

pub(crate) static LISTENER: &[Attribute] = &[
    ALTERATION_DATE,
    ALTERATION_TIME,
    integer("BACKLOG", MQIACH_BACKLOG, 0, NINES, 0).acted_on(),
    choice("CONTROL", MQIACH_LISTENER_CONTROL, CONTROL).acted_on(),
    text("DESCR", MQCACH_LISTENER_DESC, 64).acted_on(),
    text("IPADDR", MQCACH_IP_ADDRESS, 264).acted_on(),
    integer("PORT", MQIACH_PORT, 0, 65_535, 0).acted_on(),
    TRANSPORT_TYPE,
];

pub(crate) static NAMELIST: &[Attribute] = &[
    ALTERATION_DATE,
    ALTERATION_TIME,
    text("DESCR", MQCA_NAMELIST_DESC, 64).acted_on(),
    integer("NAMCOUNT", MQIA_NAME_COUNT, 0, 256, 0).recorded(),
    list("NAMES", MQCA_NAMES, 48, 256).acted_on(),
];

pub(crate) static PROCESS: &[Attribute] = &[
    ALTERATION_DATE,
    ALTERATION_TIME,
    text("APPLICID", MQCA_APPL_ID, 256).acted_on(),
    integer_or("APPLTYPE", MQIA_APPL_TYPE, 65_536, NINES, APPLICATION_TYPE, 0)
        .with_default("UNIX")
        .acted_on(),
    text("DESCR", MQCA_PROCESS_DESC, 64).acted_on(),
    text("ENVRDATA", MQCA_ENV_DATA, 128).acted_on(),
    text("USERDATA", MQCA_USER_DATA, 128).acted_on(),
];

pub(crate) static SERVICE: &[Attribute] = &[
    ALTERATION_DATE,
    ALTERATION_TIME,
    choice("CONTROL", MQIA_SERVICE_CONTROL, CONTROL).acted_on(),
    text("DESCR", MQCA_SERVICE_DESC, 64).acted_on(),
    choice("SERVTYPE", MQIA_SERVICE_TYPE, SERVICE_TYPE).acted_on(),
    text("STARTARG", MQCA_SERVICE_START_ARGS, 255).acted_on(),
    text("STARTCMD", MQCA_SERVICE_START_COMMAND, 255).acted_on(),
    text("STDERR", MQCA_STDERR_DESTINATION, 255).acted_on(),
    text("STDOUT", MQCA_STDOUT_DESTINATION, 255).acted_on(),
    text("STOPARG", MQCA_SERVICE_STOP_ARGS, 255).acted_on(),
    text("STOPCMD", MQCA_SERVICE_STOP_COMMAND, 255).acted_on(),
];

words! {
    MANAGER_STATE: RUNNING = MQQMSTA_RUNNING, STARTING = MQQMSTA_STARTING,
        QUIESCING = MQQMSTA_QUIESCING;
    NO_LDAP: INACTIVE = MQLDAPC_INACTIVE;
    NO_STANDBY: NOPERMIT = MQSTDBY_NOT_PERMITTED;
    SERVICE_STATE: RUNNING = MQSVC_STATUS_RUNNING, STARTING = MQSVC_STATUS_STARTING,
        STOPPING = MQSVC_STATUS_STOPPING, STOPPED = MQSVC_STATUS_STOPPED;
}

/// The rows that are not live come from the service's definition.
pub(crate) static SERVICE_STATUS: &[Attribute] = &[
    choice("CONTROL", MQIA_SERVICE_CONTROL, CONTROL),
    text("DESCR", MQCA_SERVICE_DESC, 64),
    integer("PID", MQIACF_PROCESS_ID, 0, NINES, 0).live(),
    choice("SERVTYPE", MQIA_SERVICE_TYPE, SERVICE_TYPE),
    text("STARTARG", MQCA_SERVICE_START_ARGS, 255),
    text("STARTCMD", MQCA_SERVICE_START_COMMAND, 255),
    text("STARTDA", MQCACF_SERVICE_START_DATE, 12).live(),
    text("STARTTI", MQCACF_SERVICE_START_TIME, 8).live(),
    choice("STATUS", MQIACF_SERVICE_STATUS, SERVICE_STATE).live(),
    text("STDERR", MQCA_STDERR_DESTINATION, 255),
    text("STDOUT", MQCA_STDOUT_DESTINATION, 255),
    text("STOPARG", MQCA_SERVICE_STOP_ARGS, 255),
    text("STOPCMD", MQCA_SERVICE_STOP_COMMAND, 255),
];

/// The channel initiator cannot be stopped: it starts when it has work.
pub(crate) static MANAGER_STATUS: &[Attribute] = &[
    choice("CHINIT", MQIACF_CHINIT_STATUS, SERVICE_STATE).constant(),
    choice("CMDSERV", MQIACF_CMD_SERVER_STATUS, SERVICE_STATE).live(),
    integer("CONNS", MQIACF_CONNECTION_COUNT, 0, NINES, 0).live(),
    text("INSTDESC", MQCA_INSTALLATION_DESC, 64).constant(),
    text("INSTNAME", MQCA_INSTALLATION_NAME, 16).constant(),
    text("INSTPATH", MQCA_INSTALLATION_PATH, 256).constant(),
    choice("LDAPCONN", MQIACF_LDAP_CONNECTION_STATUS, NO_LDAP).constant(),
    choice("STANDBY", MQIACF_PERMIT_STANDBY, NO_STANDBY).constant(),
    text("STARTDA", MQCACF_Q_MGR_START_DATE, 12).live(),
    text("STARTTI", MQCACF_Q_MGR_START_TIME, 8).live(),
    choice("STATUS", MQIACF_Q_MGR_STATUS, MANAGER_STATE).live(),
];
