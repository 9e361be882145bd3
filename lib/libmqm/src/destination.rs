//! What an MQCNO says of where to connect and as whom: its MQCD, MQSCO, MQCSP and table URL.

use ccdt::{Address, Channel, DefaultReconnect};
use client::{Binding, Connect, Reason, Reconnect, Text};
use libmqm_sys::{self as mq, MQCD, MQCHAR, MQCNO, MQCSP, MQLONG, MQSCO};
use zerocopy::{IntoBytes, transmute};

use crate::outcome::{Failure, require};
use crate::structure::Versioned;

const MAX_USER_BYTES: usize = 1024;
const MAX_PASSWORD_BYTES: usize = 256;
const MAX_PEER_NAME_BYTES: usize = 1024;
const MAX_URL_BYTES: usize = 4096;

const BINDINGS: [(MQLONG, Binding); 2] =
    [(mq::MQCNO_LOCAL_BINDING, Binding::Local), (mq::MQCNO_CLIENT_BINDING, Binding::Client)];

const RECONNECTIONS: [(MQLONG, Reconnect); 3] = [
    (mq::MQCNO_RECONNECT, Reconnect::Any),
    (mq::MQCNO_RECONNECT_DISABLED, Reconnect::Never),
    (mq::MQCNO_RECONNECT_Q_MGR, Reconnect::SameQueueManager),
];

/// A failed connect's reason, and its cause for the client's error log.
pub struct Refusal(pub MQLONG, pub String);

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        Self(failure.0, format!("reason code {}", Reason(failure.0)))
    }
}

impl From<client::Error> for Refusal {
    fn from(error: client::Error) -> Self {
        Self(error.reason().0, error.to_string())
    }
}

fn refuse<T>(reason: MQLONG, cause: &str) -> Result<T, Refusal> {
    Err(Refusal(reason, format!("reason code {}: {cause}", Reason(reason))))
}

/// The default one is MQCONN's.
#[derive(Default)]
pub struct Destination {
    options: MQLONG,
    /// The MQCD, when it defines the channel.
    pub channel: Option<Channel>,
    selected_channel: Option<String>,
    /// The MQCD, when it is an output.
    output: Option<Versioned<MQCD>>,
    table_url: String,
    key_repository: String,
    certificate_label: String,
    credentials: Option<(String, Vec<u8>)>,
}

impl Destination {
    pub fn read(options: &Versioned<MQCNO>) -> Result<Self, Refusal> {
        let mut destination = Self { options: options.Options, ..Self::default() };
        let security = options.linked(|it| (it.SecurityParmsPtr, it.SecurityParmsOffset));
        if let Some(security) = security.read_optional()? {
            destination.credentials = credentials(&security)?;
        }
        if destination.has(mq::MQCNO_LOCAL_BINDING) {
            return Ok(destination);
        }
        let definition = options.linked(|it| (it.ClientConnPtr.cast(), it.ClientConnOffset));
        if let Some(definition) = definition.read_optional()? {
            destination.take_definition(definition)?;
        }
        let tls = options.linked(|it| (it.SSLConfigPtr, it.SSLConfigOffset));
        if let Some(tls) = tls.read_optional()? {
            check_tls(&tls)?;
            destination.key_repository = text(&tls.KeyRepository);
            destination.certificate_label = text(&tls.CertificateLabel);
        }
        let url = |it: &MQCNO| (it.CCDTUrlPtr.cast(), it.CCDTUrlOffset, it.CCDTUrlLength);
        let url = options.bytes(url, MAX_URL_BYTES, mq::MQRC_CCDT_URL_ERROR)?;
        destination.table_url = text(url.bytes());
        Ok(destination)
    }

    fn take_definition(&mut self, definition: Versioned<MQCD>) -> Result<(), Refusal> {
        let name = text(&definition.ChannelName);
        let addresses = Some(text(&definition.ConnectionName)).filter(|it| !it.is_empty());
        if self.has(mq::MQCNO_CD_FOR_OUTPUT_ONLY) {
            self.output = Some(definition);
        } else if name.is_empty() && addresses.is_none() {
            // Some bindings pass an empty MQCD whether or not the program made one.
        } else if !self.has(mq::MQCNO_USE_CD_SELECTION) {
            let addresses = addresses.unwrap_or_else(|| text(&definition.ShortConnectionName));
            self.channel = Some(channel(&definition, name, &addresses)?);
        } else if let Some(addresses) = addresses {
            self.selected_channel = Some(format!("{name}/TCP/{addresses}"));
        } else {
            self.selected_channel = Some(name);
        }
        Ok(())
    }

    pub fn has(&self, option: MQLONG) -> bool {
        self.options & option != 0
    }

    /// Whether the program itself asks for a client connection.
    pub fn is_remote(&self) -> bool {
        self.has(mq::MQCNO_CLIENT_BINDING) || self.channel.is_some() || !self.table_url.is_empty()
    }

    pub fn apply(&self, mut request: Connect) -> Connect {
        if let Some((_, binding)) = BINDINGS.into_iter().find(|it| self.has(it.0)) {
            request = request.binding(binding);
        }
        if let Some((_, reconnect)) = RECONNECTIONS.into_iter().find(|it| self.has(it.0)) {
            request = request.reconnect(reconnect);
        }
        if let Some(channel) = &self.channel {
            request = request.channel(channel.clone());
        }
        if let Some(selected) = &self.selected_channel {
            request = request.selected_channel(selected);
        }
        if let Some((user, password)) = &self.credentials {
            request = request.credentials(user, password);
        }
        if !self.table_url.is_empty() {
            request = request.table_url(&self.table_url);
        }
        if !self.key_repository.is_empty() {
            request = request.key_repository(&self.key_repository);
        }
        if !self.certificate_label.is_empty() {
            request = request.certificate_label(&self.certificate_label);
        }
        request
    }

    /// Fills in the MQCD for a later MQCNO_USE_CD_SELECTION. A local connection has no channel.
    pub fn report(&self, channel: Option<&Channel>) {
        let Some(output) = &self.output else { return };
        let name = channel.map_or("", |channel| &channel.name);
        let addresses = channel.map(Channel::connection_name);
        let addresses = addresses.filter(|it| it.len() <= output.ConnectionName.len());
        output.set(|it| &it.ChannelName, transmute!(Text::<20>::truncating(name)));
        let addresses = Text::<264>::truncating(&addresses.unwrap_or_default());
        output.set(|it| &it.ConnectionName, transmute!(addresses));
    }
}

fn channel(
    definition: &Versioned<MQCD>,
    name: String,
    addresses: &str,
) -> Result<Channel, Refusal> {
    let exits: [&[MQCHAR]; 3] =
        [&definition.SecurityExit, &definition.SendExit, &definition.ReceiveExit];
    let has_list = definition.SendExitsDefined != 0 || definition.ReceiveExitsDefined != 0;
    if has_list || exits.iter().any(|exit| !text(*exit).is_empty()) {
        return refuse(
            mq::MQRC_CLIENT_EXIT_LOAD_ERROR,
            "the MQCD has an exit, which is not supported",
        );
    }
    if definition.TransportType != mq::MQXPT_TCP {
        return refuse(mq::MQRC_CD_ERROR, "the MQCD's TransportType is not MQXPT_TCP");
    }
    let addresses = (Channel::check_name(&name).and_then(|()| Address::list(addresses)))
        .or_else(|cause| refuse(mq::MQRC_CD_ERROR, &format!("in the MQCD, {cause}")))?;
    let number = |value: MQLONG| u32::try_from(value).map_err(|_| Failure(mq::MQRC_CD_ERROR));
    let peer = |it: &MQCD| (it.SSLPeerNamePtr, 0, it.SSLPeerNameLength);
    let peer = definition.bytes(peer, MAX_PEER_NAME_BYTES, mq::MQRC_SSL_PEER_NAME_ERROR)?;
    let usual = Channel::default();
    Ok(Channel {
        name,
        addresses,
        default_reconnect: match definition.DefReconnect {
            mq::exits::MQRCN_NO => DefaultReconnect::No,
            mq::exits::MQRCN_YES => DefaultReconnect::Yes,
            mq::exits::MQRCN_Q_MGR => DefaultReconnect::QueueManager,
            mq::exits::MQRCN_DISABLED => DefaultReconnect::Disabled,
            _ => return refuse(mq::MQRC_CD_ERROR, "the MQCD's DefReconnect is no MQRCN_ value"),
        },
        heartbeat_s: match definition.Version {
            mq::MQCD_VERSION_4.. => number(definition.HeartbeatInterval)?,
            _ => usual.heartbeat_s,
        },
        message_bytes: number(definition.MaxMsgLength)?,
        cipher: text(&definition.SSLCipherSpec),
        certificate_label: text(&definition.CertificateLabel),
        peer_pattern: text(peer.bytes()),
        ..usual
    })
}

/// Refuses what would weaken security if it were ignored.
fn check_tls(tls: &MQSCO) -> Result<(), Refusal> {
    let is_suite_b = tls.EncryptionPolicySuiteB.iter().any(|it| *it > mq::MQ_SUITE_B_NONE);
    let demands = [
        (!text(&tls.CryptoHardware).is_empty(), mq::MQRC_CRYPTO_HARDWARE_ERROR, "CryptoHardware"),
        (tls.AuthInfoRecCount != 0, mq::MQRC_AUTH_INFO_REC_COUNT_ERROR, "AuthInfoRecCount"),
        (tls.FipsRequired != mq::MQSSL_FIPS_NO, mq::MQRC_SSL_INITIALIZATION_ERROR, "FipsRequired"),
        (is_suite_b, mq::MQRC_SUITE_B_ERROR, "EncryptionPolicySuiteB"),
    ];
    match demands.into_iter().find(|demand| demand.0) {
        Some((_, reason, field)) => {
            refuse(reason, &format!("the MQSCO's {field} is not supported"))
        }
        None => Ok(()),
    }
}

fn credentials(security: &Versioned<MQCSP>) -> Result<Option<(String, Vec<u8>)>, Refusal> {
    match security.AuthenticationType {
        mq::MQCSP_AUTH_NONE => return Ok(None),
        mq::MQCSP_AUTH_ID_TOKEN => {
            return refuse(mq::MQRC_FUNCTION_NOT_SUPPORTED, "tokens are not supported");
        }
        kind => require(kind == mq::MQCSP_AUTH_USER_ID_AND_PWD, mq::MQRC_CSP_ERROR)?,
    }
    let user = |it: &MQCSP| (it.CSPUserIdPtr, it.CSPUserIdOffset, it.CSPUserIdLength);
    let user = text(security.bytes(user, MAX_USER_BYTES, mq::MQRC_CSP_ERROR)?.bytes());
    let password = |it: &MQCSP| (it.CSPPasswordPtr, it.CSPPasswordOffset, it.CSPPasswordLength);
    let password = security.bytes(password, MAX_PASSWORD_BYTES, mq::MQRC_CSP_ERROR)?;
    Ok((!user.is_empty()).then(|| (user, password.bytes().to_vec())))
}

/// A field up to its first NUL, without blanks around it.
fn text(field: &(impl IntoBytes + zerocopy::Immutable + ?Sized)) -> String {
    let bytes = field.as_bytes().split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(bytes.trim_ascii()).into_owned()
}
