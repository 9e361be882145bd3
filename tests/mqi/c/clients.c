/* A client of the group GROUPX, whose members QMA and QMB have channels named after them. */

#include "check.h"

#include <cmqxc.h>

static MQCNO cno = {MQCNO_DEFAULT};
static MQCD cd = {MQCD_CLIENT_CONN_DEFAULT};

static void connect_to(char *name, MQLONG options) {
    if (cno.Version < MQCNO_VERSION_2) cno.Version = MQCNO_VERSION_2;
    cno.ClientConnPtr = &cd;
    cno.Options = options;
    MQCONNX(name, &cno, &connection, CODES);
}

static MQHOBJ open_queue_manager(MQHCONN on) {
    MQOD od = {MQOD_DEFAULT};
    MQHOBJ object;
    od.ObjectType = MQOT_Q_MGR;
    MQOPEN(on, &od, MQOO_INQUIRE | MQOO_FAIL_IF_QUIESCING, &object, CODES);
    return object;
}

static int reaches(MQHCONN on, const char *wanted) {
    MQLONG selector = MQCA_Q_MGR_NAME;
    MQCHAR48 name;
    MQHOBJ object;
    OK(object = open_queue_manager(on));
    OK(MQINQ(on, object, 1, &selector, 0, NULL, sizeof name, name, CODES));
    return HOLDS(name, wanted);
}

/* The test puts each member's CONNAME in a variable of its name. */
static void define_channel(MQCD *definition, const char *member) {
    sprintf(definition->ChannelName, "%sCLIENT", member);
    strcpy(definition->ConnectionName, getenv(member));
}

static void ask_of(const char *member, const char *request) {
    char line[200];
    sprintf(line, "on %s %s", member, request);
    ask(line);
}

void a_group_name_finds_a_member_that_is_running(void) {
    FAILS(MQCONN("GROUPX", &connection, CODES), MQRC_Q_MGR_NAME_ERROR);
    FAILS(MQCONN("QMA", &connection, CODES), MQRC_Q_MGR_NAME_ERROR);
    ask("client-logged no entry has the queue manager name (QMNAME) \"QMA\"");

    OK(MQCONN("*GROUPX", &connection, CODES));
    int is_on_a = reaches(connection, "QMA");
    const char *first = is_on_a ? "QMA" : "QMB", *second = is_on_a ? "QMB" : "QMA";
    CHECK(reaches(connection, first));
    OK(MQDISC(&connection, CODES));

    ask_of(first, "endmqm -i");
    OK(MQCONN("*GROUPX", &connection, CODES));
    CHECK(reaches(connection, second));
    OK(MQDISC(&connection, CODES));

    /* AFFINITY(PREFERRED) keeps the process away from the member that failed it. */
    ask_of(first, "strmqm");
    OK(MQCONN("*GROUPX", &connection, CODES));
    CHECK(reaches(connection, second));
    OK(MQDISC(&connection, CODES));

    ask_of(first, "endmqm -i");
    ask_of(second, "endmqm -i");
    FAILS(MQCONN("*GROUPX", &connection, CODES), MQRC_HOST_NOT_AVAILABLE);
}

static void put_persistent(const char *name, const char *text) {
    MQOD od = named(name);
    MQMD md = {MQMD_DEFAULT};
    MQPMO pmo = {MQPMO_DEFAULT};
    md.Persistence = MQPER_PERSISTENT;
    pmo.Options = MQPMO_SYNCPOINT;
    MQPUT1(connection, &od, &md, &pmo, (MQLONG)strlen(text), (void *)text, CODES);
}

/* The back end, which is a client of one member. */
static void *serve_transfer(void *member) {
    MQCNO own_cno = {MQCNO_DEFAULT};
    MQCD own_cd = {MQCD_CLIENT_CONN_DEFAULT};
    MQHCONN own;
    own_cno.Version = MQCNO_VERSION_2;
    own_cno.ClientConnPtr = &own_cd;
    define_channel(&own_cd, member);
    OK(MQCONNX(member, &own_cno, &own, CODES));
    OK(get_on(own, open_on(own, "Q", MQOO_INPUT_SHARED), MQGMO_SYNCPOINT, 0));
    CHECK(got("transfer 100"));
    OK(put_on(own, open_on(own, "OTHER", MQOO_OUTPUT), MQPMO_SYNCPOINT, "transferred"));
    OK(MQDISC(&own, CODES));
    return NULL;
}

void a_funds_transfer_goes_back_to_its_queue_manager(void) {
    strcpy(cd.ChannelName, "IGNORED");
    OK(connect_to("*GROUPX", MQCNO_CD_FOR_OUTPUT_ONLY));
    int is_on_a = reaches(connection, "QMA");
    char *member = is_on_a ? "QMA" : "QMB";
    CHECK(HOLDS(cd.ChannelName, is_on_a ? "QMACLIENT" : "QMBCLIENT"));
    CHECK(strspn(cd.QMgrName, " ") >= strnlen(cd.QMgrName, sizeof cd.QMgrName));
    OK(put_persistent("Q", "transfer 100"));
    OK(MQCMIT(connection, CODES));

    MQHCONN first = connection;
    FAILS(connect_to("*GROUPX", MQCNO_USE_CD_SELECTION), MQRC_Q_MGR_NAME_ERROR);
    connection = first;

    ask_of(member, "endmqm -i");
    ask_of(member, "strmqm");
    FAILS(open_queue_manager(connection), MQRC_CONNECTION_BROKEN);
    FAILS(MQDISC(&connection, CODES), MQRC_CONNECTION_BROKEN);

    /* While it is down, the other member will not do. */
    ask_of(member, "endmqm -i");
    FAILS(connect_to("*GROUPX", MQCNO_USE_CD_SELECTION), MQRC_HOST_NOT_AVAILABLE);
    ask_of(member, "strmqm");
    OK(connect_to("*GROUPX", MQCNO_USE_CD_SELECTION));
    CHECK(reaches(connection, member));

    pthread_t back_end;
    CHECK(pthread_create(&back_end, NULL, serve_transfer, member) == 0);
    OK(queue = open_on(connection, "OTHER", MQOO_INPUT_SHARED));
    OK(get_on(connection, queue, MQGMO_WAIT | MQGMO_SYNCPOINT, MQWI_UNLIMITED));
    CHECK(got("transferred"));
    OK(MQCMIT(connection, CODES));
    join(back_end);
    OK(MQDISC(&connection, CODES));

    ask_of(member, "endmqm -i");
    OK(connect_to("*GROUPX", MQCNO_CD_FOR_OUTPUT_ONLY));
    CHECK(HOLDS(cd.ChannelName, is_on_a ? "QMBCLIENT" : "QMACLIENT"));
}

void an_mqcd_of_any_version_is_found_by_pointer_or_offset(void) {
    static const size_t lengths[] = {
        MQCD_LENGTH_1, MQCD_LENGTH_2, MQCD_LENGTH_3, MQCD_LENGTH_4,  MQCD_LENGTH_5,  MQCD_LENGTH_6,
        MQCD_LENGTH_7, MQCD_LENGTH_8, MQCD_LENGTH_9, MQCD_LENGTH_10, MQCD_LENGTH_11, MQCD_LENGTH_12,
    };
    define_channel(&cd, "QMB");
    cno.Version = MQCNO_VERSION_2;
    for (cd.Version = 12; cd.Version >= 1; cd.Version--) {
        if (cd.Version == 1) strcpy(cd.ShortConnectionName, getenv("QMB"));
        cno.ClientConnPtr = guarded(&cd, lengths[cd.Version - 1]);
        cno.Options = MQCNO_NONE;
        OK(MQCONNX("QMB", &cno, &connection, CODES));
        OK(MQDISC(&connection, CODES));
        cno.Options = MQCNO_CD_FOR_OUTPUT_ONLY;
        OK(MQCONNX("*GROUPX", &cno, &connection, CODES));
        OK(MQDISC(&connection, CODES));
    }

    struct { MQCNO cno; MQCD cd; } both = {{MQCNO_DEFAULT}, {MQCD_CLIENT_CONN_DEFAULT}};
    both.cno.Version = MQCNO_VERSION_5;
    both.cno.ClientConnOffset = (MQLONG)((char *)&both.cd - (char *)&both);
    define_channel(&both.cd, "QMA");
    FAILS(MQCONNX("QMB", &both.cno, &connection, CODES), MQRC_Q_MGR_NAME_ERROR);
    OK(MQCONNX("", &both.cno, &connection, CODES));
    CHECK(reaches(connection, "QMA"));

    CHECK(memcmp(both.cno.ConnectionId, "AMQCQMA         ", 16) == 0);
    char command[40] = "DISPLAY CONN(";
    for (int index = 16; index < 24; index++)
        sprintf(strchr(command, 0), "%02X", both.cno.ConnectionId[index]);
    ask(strcat(command, ")"));
}

void a_table_url_comes_before_the_environment(void) {
    struct { MQCNO cno; char url[500]; } both = {{MQCNO_DEFAULT}, ""};
    both.cno.Version = MQCNO_VERSION_6;
    both.cno.CCDTUrlOffset = (MQLONG)(both.url - (char *)&both);
    both.cno.CCDTUrlLength = sprintf(both.url, "file://%s/AMQCLCHL.TABLE", getenv("MQCHLLIB"));
    FAILS(MQCONNX("*GROUPX", &both.cno, &connection, CODES), MQRC_CCDT_URL_ERROR);
    both.cno.CCDTUrlLength -= 2;
    setenv("MQSERVER", "rubbish", 1);
    OK(MQCONNX("*GROUPX", &both.cno, &connection, CODES));
}

void a_thread_may_be_a_client_of_two_queue_managers(void) {
    define_channel(&cd, "QMA");
    OK(connect_to("", MQCNO_NONE));
    MQHCONN first = connection;
    define_channel(&cd, "QMB");
    OK(connect_to("", MQCNO_NONE));
    MQHCONN second = connection;
    CHECK(reaches(first, "QMA") && reaches(second, "QMB") && reaches(MQHC_DEF_HCONN, "QMA"));
    WARNS(connect_to("QMB", MQCNO_NONE), MQRC_ALREADY_CONNECTED);
    CHECK(connection == second);
    OK(MQDISC(&first, CODES));
    CHECK(reaches(second, "QMB"));
}

/* The connect fails while the field has this value. */
#define REFUSED(field, value, wanted) \
    do { \
        __typeof__(field) usual = field; \
        field = value; \
        FAILS(connect_to("QMA", MQCNO_NONE), wanted); \
        field = usual; \
    } while (0)

void what_cannot_be_honoured_is_refused(void) {
    MQSCO sco = {MQSCO_DEFAULT};
    MQCSP csp = {MQCSP_DEFAULT};
    cno.Version = MQCNO_VERSION_5;
    cno.SSLConfigPtr = &sco;
    cno.SecurityParmsPtr = &csp;
    sco.Version = MQSCO_VERSION_6;
    cd.Version = MQCD_VERSION_11;
    define_channel(&cd, "QMA");
    REFUSED(cd.Version, 99, MQRC_CD_ERROR);
    REFUSED(cd.TransportType, MQXPT_LU62, MQRC_CD_ERROR);
    REFUSED(cd.ConnectionName[0], '(', MQRC_CD_ERROR);
    REFUSED(cd.MaxMsgLength, -1, MQRC_CD_ERROR);
    REFUSED(cd.DefReconnect, 9, MQRC_CD_ERROR);
    REFUSED(cd.ChannelName[0], 'X', MQRC_UNKNOWN_CHANNEL_NAME);
    REFUSED(cd.SecurityExit[0], 'x', MQRC_CLIENT_EXIT_LOAD_ERROR);
    REFUSED(cd.SendExitsDefined, 1, MQRC_CLIENT_EXIT_LOAD_ERROR);
    REFUSED(cd.SSLPeerNameLength, 5, MQRC_SSL_PEER_NAME_ERROR);
    REFUSED(cd.SSLCipherSpec[0], 'X', MQRC_UNSUPPORTED_CIPHER_SUITE);
    REFUSED(sco.Version, 99, MQRC_SCO_ERROR);
    REFUSED(sco.CryptoHardware[0], 'x', MQRC_CRYPTO_HARDWARE_ERROR);
    REFUSED(sco.AuthInfoRecCount, 1, MQRC_AUTH_INFO_REC_COUNT_ERROR);
    REFUSED(sco.FipsRequired, MQSSL_FIPS_YES, MQRC_SSL_INITIALIZATION_ERROR);
    REFUSED(sco.EncryptionPolicySuiteB[0], MQ_SUITE_B_128_BIT, MQRC_SUITE_B_ERROR);
    REFUSED(csp.AuthenticationType, MQCSP_AUTH_ID_TOKEN, MQRC_FUNCTION_NOT_SUPPORTED);
    csp.AuthenticationType = MQCSP_AUTH_USER_ID_AND_PWD;
    REFUSED(csp.CSPPasswordLength, 5, MQRC_CSP_ERROR);
    ask("client-logged the MQSCO's FipsRequired is not supported");

    strcpy(cd.SSLCipherSpec, "ANY");
    strcpy(sco.KeyRepository, "old.kdb");
    FAILS(connect_to("QMA", MQCNO_NONE), MQRC_KEY_REPOSITORY_ERROR);
    ask("client-logged old.kdb: PairMQ reads a folder of PEM files");
    cd.SSLCipherSpec[0] = 0;
    OK(connect_to("QMA", MQCNO_NONE));
}

void a_password_is_checked(void) {
    struct { MQCSP csp; char password[8]; } both = {{MQCSP_DEFAULT}, "secret!"};
    both.csp.AuthenticationType = MQCSP_AUTH_USER_ID_AND_PWD;
    both.csp.CSPUserIdPtr = "alice and more";
    both.csp.CSPUserIdLength = 5;
    both.csp.CSPPasswordOffset = (MQLONG)(both.password - (char *)&both);
    both.csp.CSPPasswordLength = 6;
    cno.Version = MQCNO_VERSION_5;
    cno.SecurityParmsPtr = &both.csp;
    define_channel(&cd, "QMA");
    ask("user alice secret");
    ask("ALTER QMGR CONNAUTH(SYSTEM.DEFAULT.AUTHINFO.IDPWOS)");
    ask("REFRESH SECURITY");
    REFUSED(both.csp.CSPPasswordLength, 7, MQRC_NOT_AUTHORIZED);
    OK(connect_to("QMA", MQCNO_NONE));
}

static _Atomic MQLONG last_event, next_delay_ms;

static MQLONG status_of(MQHCONN on, MQLONG type, MQLONG wanted_completion) {
    MQSTS status = {MQSTS_DEFAULT};
    OK(MQSTAT(on, type, &status, CODES));
    CHECK(status.CompCode == wanted_completion);
    return status.Reason;
}

static void on_event(MQHCONN on, MQMD *md, MQGMO *gmo, void *data, MQCBC *context) {
    (void)md, (void)gmo, (void)data;
    if (context->Reason == MQRC_RECONNECTING) {
        CHECK(context->CompCode == MQCC_WARNING && context->ReconnectDelay >= 0);
        CHECK(status_of(on, MQSTAT_TYPE_RECONNECTION, MQCC_WARNING) == MQRC_RECONNECTING);
        CHECK(status_of(on, MQSTAT_TYPE_RECONNECTION_ERROR, MQCC_FAILED) != MQRC_NONE);
        context->ReconnectDelay = next_delay_ms;
    } else if (context->Reason == MQRC_RECONNECTED) {
        CHECK(context->CompCode == MQCC_OK);
    }
    if (context->Reason != MQRC_CONNECTION_BROKEN) last_event = context->Reason;
}

void an_event_handler_paces_and_watches_a_reconnection(void) {
    MQCBD handler = {MQCBD_DEFAULT};
    MQMD md = {MQMD_DEFAULT};
    MQPMO pmo = {MQPMO_DEFAULT};
    handler.CallbackType = MQCBT_EVENT_HANDLER;
    handler.CallbackFunction = on_event;
    /* Only the handler's delay lets the program end in time. */
    FILE *ini = tmpfile();
    char path[40];
    CHECK(fputs("CHANNELS:\nReconDelay=(3600000,0)\n", ini) > 0 && fflush(ini) == 0);
    sprintf(path, "/proc/self/fd/%d", fileno(ini));
    setenv("MQCLNTCF", path, 1);
    next_delay_ms = 10;

    ask_of("QMB", "endmqm -i");
    OK(connect_to("*GROUPX", MQCNO_RECONNECT));
    OK(queue = open_on(connection, "Q", EVERYTHING));
    OK(MQCB(connection, MQOP_REGISTER, &handler, MQHO_NONE, NULL, NULL, CODES));
    ask_of("QMA", "endmqm -r");
    WAIT_UNTIL(last_event == MQRC_RECONNECTING);
    ask_of("QMB", "strmqm");
    WAIT_UNTIL(last_event == MQRC_RECONNECTED);
    OK(put_as(&md, &pmo, "moved"));
    CHECK(HOLDS(pmo.ResolvedQMgrName, "QMB") && reaches(connection, "QMB"));
    CHECK(status_of(connection, MQSTAT_TYPE_RECONNECTION, MQCC_OK) == MQRC_NONE);

    next_delay_ms = MQRD_NO_RECONNECT;
    ask_of("QMB", "endmqm -r");
    WAIT_UNTIL(last_event == MQRC_RECONNECT_FAILED);
    CHECK(status_of(connection, MQSTAT_TYPE_RECONNECTION, MQCC_FAILED) == MQRC_RECONNECT_FAILED);
}
