//! Where a client finds its queue manager: channel tables, mqclient.ini and the environment.
