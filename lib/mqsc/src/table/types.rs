//! The types of object, and the sets of names that they live in.

use serde::{Deserialize, Serialize};

use super::*;

/// A set of names. Two objects in the same one cannot share a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Namespace {
    Manager,
    Queue,
    Channel,
    /// CLNTCONN channels, each of which may have the name of a SVRCONN.
    ClientChannel,
    AuthInfo,
    Listener,
    Namelist,
    Process,
    Service,
    Topic,
    Subscription,
    /// A mark for each channel that stays stopped until it is started.
    StoppedChannel,
    ChannelRule,
    AuthorityRecord,
}

/// Each line is a variant, the tag that the journal knows it by, and then its namespace, keyword,
/// default object and rows.
macro_rules! object_types {
    (
        defined { $($defined:ident = $defined_tag:literal, $namespace:ident, $keyword:literal, $default:literal, $rows:expr;)* }
        internal { $($internal:tt)* }
    ) => {
        object_types! { $($defined = $defined_tag, $namespace, $keyword, $default, $rows;)* $($internal)* }

        impl ObjectType {
            /// The types that MQSC defines. The rest are the queue manager's own records.
            pub const ALL: &[Self] = &[$(Self::$defined),*];
        }
    };
    ($($name:ident = $tag:literal, $namespace:ident, $keyword:literal, $default:literal, $rows:expr;)*) => {
        /// A type of object that has attributes.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[repr(u8)]
        pub enum ObjectType {
            $($name = $tag),*
        }

        impl ObjectType {
            pub(crate) const EVERY: &[Self] = &[$(Self::$name),*];

            pub const fn namespace(self) -> Namespace {
                match self { $(Self::$name => Namespace::$namespace),* }
            }

            /// The type's name in MQSC: for a channel its CHLTYPE, and for an AUTHINFO its AUTHTYPE.
            pub const fn keyword(self) -> &'static str {
                match self { $(Self::$name => $keyword),* }
            }

            /// The object whose attributes a DEFINE without LIKE starts from, or else an empty name.
            pub const fn default_object(self) -> &'static str {
                match self { $(Self::$name => $default),* }
            }

            /// The type's rows of the table, sorted by keyword.
            // Inlining would copy the tables into each caller, and every copy slows a process's start.
            #[inline(never)]
            pub const fn attributes(self) -> &'static [Attribute] {
                match self { $(Self::$name => $rows),* }
            }
        }
    };
}

object_types! {
    defined {
        QueueManager = 0, Manager, "QMGR", "", queue_manager::ATTRIBUTES;
        LocalQueue = 1, Queue, "QLOCAL", "SYSTEM.DEFAULT.LOCAL.QUEUE", queue::OF_LOCAL;
        AliasQueue = 2, Queue, "QALIAS", "SYSTEM.DEFAULT.ALIAS.QUEUE", queue::OF_ALIAS;
        ModelQueue = 3, Queue, "QMODEL", "SYSTEM.DEFAULT.MODEL.QUEUE", queue::OF_MODEL;
        RemoteQueue = 4, Queue, "QREMOTE", "SYSTEM.DEFAULT.REMOTE.QUEUE", queue::OF_REMOTE;
        SenderChannel = 5, Channel, "SDR", "SYSTEM.DEF.SENDER", channel::OF_SDR;
        ServerChannel = 6, Channel, "SVR", "SYSTEM.DEF.SERVER", channel::OF_SVR;
        ReceiverChannel = 7, Channel, "RCVR", "SYSTEM.DEF.RECEIVER", channel::OF_RCVR;
        RequesterChannel = 8, Channel, "RQSTR", "SYSTEM.DEF.REQUESTER", channel::OF_RQSTR;
        ClientConnectionChannel = 9, ClientChannel, "CLNTCONN", "SYSTEM.DEF.CLNTCONN", channel::OF_CLNTCONN;
        ServerConnectionChannel = 10, Channel, "SVRCONN", "SYSTEM.DEF.SVRCONN", channel::OF_SVRCONN;
        ClusterReceiverChannel = 11, Channel, "CLUSRCVR", "SYSTEM.DEF.CLUSRCVR", channel::OF_CLUSRCVR;
        ClusterSenderChannel = 12, Channel, "CLUSSDR", "SYSTEM.DEF.CLUSSDR", channel::OF_CLUSSDR;
        AmqpChannel = 13, Channel, "AMQP", "SYSTEM.DEF.AMQP", channel::OF_AMQP;
        OsAuthInfo = 14, AuthInfo, "IDPWOS", "SYSTEM.DEFAULT.AUTHINFO.IDPWOS", auth_info::OF_OS;
        LdapAuthInfo = 15, AuthInfo, "IDPWLDAP", "SYSTEM.DEFAULT.AUTHINFO.IDPWLDAP", auth_info::OF_LDAP;
        OcspAuthInfo = 16, AuthInfo, "OCSP", "SYSTEM.DEFAULT.AUTHINFO.OCSP", auth_info::OF_OCSP;
        CrlAuthInfo = 17, AuthInfo, "CRLLDAP", "SYSTEM.DEFAULT.AUTHINFO.CRLLDAP", auth_info::OF_CRL;
        Listener = 18, Listener, "LISTENER", "SYSTEM.DEFAULT.LISTENER.TCP", programs::LISTENER;
        Namelist = 19, Namelist, "NAMELIST", "SYSTEM.DEFAULT.NAMELIST", programs::NAMELIST;
        Process = 20, Process, "PROCESS", "SYSTEM.DEFAULT.PROCESS", programs::PROCESS;
        Service = 21, Service, "SERVICE", "SYSTEM.DEFAULT.SERVICE", programs::SERVICE;
        Topic = 22, Topic, "TOPIC", "SYSTEM.DEFAULT.TOPIC", topic::TOPIC;
        Subscription = 23, Subscription, "SUB", "SYSTEM.DEFAULT.SUB", topic::SUBSCRIPTION;
    }
    internal {
        StoppedChannel = 80, StoppedChannel, "STOPPED", "", &[];
        UserBlock = 40, ChannelRule, "BLOCKUSER", "", security::USER_BLOCK;
        AddressBlock = 41, ChannelRule, "BLOCKADDR", "", security::ADDRESS_BLOCK;
        AddressMap = 42, ChannelRule, "ADDRESSMAP", "", security::ADDRESS_MAP;
        UserMap = 43, ChannelRule, "USERMAP", "", security::USER_MAP;
        QueueManagerMap = 44, ChannelRule, "QMGRMAP", "", security::MANAGER_MAP;
        PeerMap = 45, ChannelRule, "SSLPEERMAP", "", security::PEER_MAP;
        AuthorityRecord = 46, AuthorityRecord, "AUTHREC", "", security::AUTHORITY_RECORD;
        ClusterQueue = 60, Queue, "QCLUSTER", "", cluster::QUEUE;
    }
}

impl ObjectType {
    pub const QUEUES: &[Self] =
        &[Self::LocalQueue, Self::AliasQueue, Self::ModelQueue, Self::RemoteQueue];
    pub const CHANNELS: &[Self] = &[
        Self::SenderChannel,
        Self::ServerChannel,
        Self::ReceiverChannel,
        Self::RequesterChannel,
        Self::ServerConnectionChannel,
        Self::ClusterReceiverChannel,
        Self::ClusterSenderChannel,
        Self::AmqpChannel,
        Self::ClientConnectionChannel,
    ];
    pub const AUTH_INFOS: &[Self] =
        &[Self::OsAuthInfo, Self::LdapAuthInfo, Self::OcspAuthInfo, Self::CrlAuthInfo];
    pub const CHANNEL_RULES: &[Self] = &[
        Self::UserBlock,
        Self::AddressBlock,
        Self::AddressMap,
        Self::UserMap,
        Self::QueueManagerMap,
        Self::PeerMap,
    ];

    pub fn attribute(self, keyword: &str) -> Option<&'static Attribute> {
        find(self.attributes(), keyword)
    }
}
