/* Each mistake gets its reason code, and has no other effect. */

#include "check.h"

#include <cmqbc.h>
#include <cmqxc.h>

/* Runs `call` with one field of a good structure changed, and changes it back. */
#define WITH(field, value, call, wanted) \
    do { \
        __typeof__(field) before = field; \
        field = value; \
        FAILS(call, wanted); \
        field = before; \
    } while (0)

#define MISSHAPEN(structure, call, wanted) \
    do { \
        WITH(structure.StrucId[0], '?', call, wanted); \
        WITH(structure.Version, 0, call, wanted); \
        WITH(structure.Version, -1, call, wanted); \
        WITH(structure.Version, 99, call, wanted); \
    } while (0)

void connecting(void) {
    MQCNO cno = {MQCNO_DEFAULT};
    MQCSP csp = {MQCSP_DEFAULT};
    MQCD cd = {MQCD_CLIENT_CONN_DEFAULT};
    cno.Version = MQCNO_VERSION_5;
    cno.SecurityParmsPtr = &csp;
#define CONNECT MQCONNX("QM1", &cno, &connection, CODES)
    FAILS(MQCONN(NULL, &connection, CODES), MQRC_Q_MGR_NAME_ERROR);
    FAILS(MQCONN("NOBODY", &connection, CODES), MQRC_Q_MGR_NAME_ERROR);
    FAILS(MQCONN("\xff\xfe", &connection, CODES), MQRC_Q_MGR_NAME_ERROR);
    CHECK(connection == MQHC_UNUSABLE_HCONN);
    FAILS(MQCONN("QM1", NULL, CODES), MQRC_HCONN_ERROR);
    FAILS(MQCONNX("QM1", NULL, &connection, CODES), MQRC_CNO_ERROR);
    MISSHAPEN(cno, CONNECT, MQRC_CNO_ERROR);
    MISSHAPEN(csp, CONNECT, MQRC_CSP_ERROR);
    WITH(csp.AuthenticationType, 9, CONNECT, MQRC_CSP_ERROR);
    WITH(cno.Options, 1 << 30, CONNECT, MQRC_OPTIONS_ERROR);
    WITH(cno.Options, MQCNO_HANDLE_SHARE_NONE | MQCNO_HANDLE_SHARE_BLOCK, CONNECT, 2046);
    if (!IS_CLIENT) WITH(cno.Options, MQCNO_CLIENT_BINDING, CONNECT, MQRC_Q_MGR_NAME_ERROR);
    if (IS_CLIENT) WITH(cno.Options, MQCNO_LOCAL_BINDING, CONNECT, MQRC_Q_MGR_NAME_ERROR);
    strcpy(cd.ChannelName, "NOWHERE");
    WITH(cno.ClientConnPtr, &cd, CONNECT, MQRC_CD_ERROR);
    FAILS(MQDISC(NULL, CODES), MQRC_HCONN_ERROR);

    cno.Options = MQCNO_FASTPATH_BINDING | MQCNO_RECONNECT;
    cno.Options |= IS_CLIENT ? MQCNO_CD_FOR_OUTPUT_ONLY : MQCNO_LOCAL_BINDING;
    cno.ClientConnPtr = &cd;
    csp.AuthenticationType = MQCSP_AUTH_USER_ID_AND_PWD;
    OK(CONNECT);
    ask("endmqm -i");
    FAILS(connect_with(MQCNO_HANDLE_SHARE_BLOCK),
          IS_CLIENT ? MQRC_HOST_NOT_AVAILABLE : MQRC_Q_MGR_NOT_AVAILABLE);
}

void opening(void) {
    begin();
    MQOD od = named("Q");
    MQHOBJ object;
    od.Version = MQOD_VERSION_4;
#define OPEN MQOPEN(connection, &od, MQOO_BROWSE, &object, CODES)
    FAILS(MQOPEN(connection, NULL, MQOO_OUTPUT, &object, CODES), MQRC_OD_ERROR);
    CHECK(object == MQHO_UNUSABLE_HOBJ);
    FAILS(MQOPEN(connection, &od, MQOO_OUTPUT, NULL, CODES), MQRC_HOBJ_ERROR);
    MISSHAPEN(od, OPEN, MQRC_OD_ERROR);
    WITH(od.ObjectType, 77, OPEN, MQRC_OBJECT_TYPE_ERROR);
    WITH(od.ObjectType, MQOT_TOPIC, OPEN, MQRC_UNKNOWN_OBJECT_NAME);
    WITH(od.ObjectName[0], 'X', OPEN, MQRC_UNKNOWN_OBJECT_NAME);
    WITH(od.ObjectName[0], '\xff', OPEN, MQRC_UNKNOWN_OBJECT_NAME);
    WITH(od.ObjectQMgrName[0], 'X', OPEN, MQRC_UNKNOWN_REMOTE_Q_MGR);
    WITH(od.RecsPresent, -1, OPEN, MQRC_RECS_PRESENT_ERROR);
    WITH(od.RecsPresent, 2, OPEN, MQRC_FUNCTION_NOT_SUPPORTED);
    WITH(od.SelectionString.VSLength, 5, OPEN, MQRC_SELECTION_STRING_ERROR);
    WITH(od.SelectionString.VSLength, -1, OPEN, MQRC_SELECTION_STRING_ERROR);
    WITH(od.SelectionString.VSLength, -2, OPEN, MQRC_SELECTION_STRING_ERROR);
    FAILS(open_on(connection, "Q", 0), MQRC_OPTIONS_ERROR);
    FAILS(open_on(connection, "Q", MQOO_INPUT_SHARED | MQOO_INPUT_EXCLUSIVE), MQRC_OPTIONS_ERROR);
    FAILS(MQCLOSE(connection, NULL, MQCO_NONE, CODES), MQRC_HOBJ_ERROR);
    FAILS(MQCLOSE(connection, &queue, 1 << 20, CODES), MQRC_OPTIONS_ERROR);
    CHECK(inquire(MQIA_OPEN_OUTPUT_COUNT) == 1);
}

void putting(void) {
    begin();
    MQOD od = named("Q");
    MQMD md = {MQMD_DEFAULT};
    MQPMO pmo = {MQPMO_DEFAULT};
    pmo.Version = MQPMO_VERSION_3;
#define PUT put_as(&md, &pmo, "x")
#define PUT1 MQPUT1(connection, &od, &md, &pmo, 1, "x", CODES)
    FAILS(put_as(NULL, &pmo, "x"), MQRC_MD_ERROR);
    FAILS(put_as(&md, NULL, "x"), MQRC_PMO_ERROR);
    FAILS(MQPUT(connection, queue, &md, &pmo, 1, NULL, CODES), MQRC_BUFFER_ERROR);
    FAILS(MQPUT(connection, queue, &md, &pmo, -1, "x", CODES), MQRC_BUFFER_LENGTH_ERROR);
    FAILS(MQPUT1(connection, NULL, &md, &pmo, 1, "x", CODES), MQRC_OD_ERROR);
    MISSHAPEN(md, PUT, MQRC_MD_ERROR);
    MISSHAPEN(pmo, PUT, MQRC_PMO_ERROR);
    MISSHAPEN(od, PUT1, MQRC_OD_ERROR);
    MISSHAPEN(md, PUT1, MQRC_MD_ERROR);
    MISSHAPEN(pmo, PUT1, MQRC_PMO_ERROR);
    WITH(pmo.Options, MQPMO_SYNCPOINT | MQPMO_NO_SYNCPOINT, PUT, MQRC_OPTIONS_ERROR);
    WITH(pmo.Options, MQPMO_LOGICAL_ORDER, PUT, MQRC_WRONG_MD_VERSION);
    WITH(pmo.Options, MQPMO_MD_FOR_OUTPUT_ONLY, PUT, MQRC_MD_ERROR);
    WITH(pmo.Action, 9, PUT, MQRC_ACTION_ERROR);
    WITH(pmo.Action, MQACTP_REPLY, PUT, MQRC_HMSG_ERROR);
    WITH(pmo.NewMsgHandle, 12345, PUT, MQRC_HMSG_ERROR);
    WITH(md.Expiry, 0, PUT, MQRC_EXPIRY_ERROR);
    CHECK(inquire(MQIA_CURRENT_Q_DEPTH) == 0);

    OK(MQPUT(connection, queue, &md, &pmo, 0, NULL, CODES));
    MQPUT(connection, queue, &md, &pmo, 0, NULL, NULL, NULL);
    CHECK(inquire(MQIA_CURRENT_Q_DEPTH) == 2);
}

void getting(void) {
    begin();
    OK(put(0, "stays"));
    MQMD md = {MQMD_DEFAULT};
    MQGMO gmo = {MQGMO_DEFAULT};
    gmo.Version = MQGMO_VERSION_2;
#define GET get_as(&md, &gmo)
    FAILS(get_as(NULL, &gmo), MQRC_MD_ERROR);
    FAILS(get_as(&md, NULL), MQRC_GMO_ERROR);
    FAILS(MQGET(connection, queue, &md, &gmo, 9, NULL, &length, CODES), MQRC_BUFFER_ERROR);
    FAILS(MQGET(connection, queue, &md, &gmo, -1, buffer, &length, CODES), 2005);
    FAILS(MQGET(connection, queue, &md, &gmo, 9, buffer, NULL, CODES), MQRC_DATA_LENGTH_ERROR);
    MISSHAPEN(md, GET, MQRC_MD_ERROR);
    MISSHAPEN(gmo, GET, MQRC_GMO_ERROR);
    FAILS(get(MQGMO_WAIT | MQGMO_SET_SIGNAL), MQRC_OPTIONS_ERROR);
    FAILS(get(MQGMO_SYNCPOINT | MQGMO_BROWSE_FIRST), MQRC_OPTIONS_ERROR);
    FAILS(get(MQGMO_UNLOCK | MQGMO_WAIT), MQRC_OPTIONS_ERROR);
    FAILS(get(MQGMO_LOGICAL_ORDER), MQRC_WRONG_GMO_VERSION);
    FAILS(get(MQGMO_PROPERTIES_IN_HANDLE), MQRC_HMSG_ERROR);
    FAILS(get_on(connection, queue, MQGMO_WAIT, -2), MQRC_WAIT_INTERVAL_ERROR);
    WITH(gmo.MatchOptions, 1 << 10, GET, MQRC_MATCH_OPTIONS_ERROR);
    WITH(gmo.MatchOptions, MQMO_MATCH_GROUP_ID, GET, MQRC_WRONG_MD_VERSION);
    WITH(gmo.MatchOptions, MQMO_MATCH_MSG_TOKEN, GET, MQRC_WRONG_GMO_VERSION);
    CHECK(inquire(MQIA_CURRENT_Q_DEPTH) == 1);
}

void attributes_and_status(void) {
    begin();
    MQLONG selectors[257] = {MQIA_INHIBIT_PUT}, value = 1, unknown = 9999;
    __typeof__(MQINQ) *verbs[] = {MQINQ, MQSET};
    for (int index = 0; index < 2; index++) {
#define CALL(...) verbs[index](connection, queue, __VA_ARGS__, CODES)
        FAILS(CALL(-1, selectors, 1, &value, 0, NULL), MQRC_SELECTOR_COUNT_ERROR);
        FAILS(CALL(257, selectors, 1, &value, 0, NULL), MQRC_SELECTOR_LIMIT_EXCEEDED);
        FAILS(CALL(1, NULL, 1, &value, 0, NULL), MQRC_SELECTOR_ERROR);
        FAILS(CALL(1, &unknown, 1, &value, 0, NULL), MQRC_SELECTOR_ERROR);
        FAILS(CALL(1, selectors, -1, &value, 0, NULL), MQRC_INT_ATTR_COUNT_ERROR);
        FAILS(CALL(1, selectors, 1, NULL, 0, NULL), MQRC_INT_ATTRS_ARRAY_ERROR);
        FAILS(CALL(1, selectors, 1, &value, -1, buffer), MQRC_CHAR_ATTR_LENGTH_ERROR);
        FAILS(CALL(1, selectors, 1, &value, 1, NULL), MQRC_CHAR_ATTRS_ERROR);
    }
    FAILS(MQSET(connection, queue, 1, selectors, 0, NULL, 0, NULL, CODES), 2022);
    selectors[0] = MQCA_TRIGGER_DATA;
    FAILS(MQSET(connection, queue, 1, selectors, 0, NULL, 3, buffer, CODES), 2008);

    MQBO bo = {MQBO_DEFAULT};
    MQSTS sts = {MQSTS_DEFAULT};
    MISSHAPEN(bo, MQBEGIN(connection, &bo, CODES), MQRC_BO_ERROR);
    WITH(bo.Options, 1, MQBEGIN(connection, &bo, CODES), MQRC_OPTIONS_ERROR);
    MISSHAPEN(sts, MQSTAT(connection, 0, &sts, CODES), MQRC_STS_ERROR);
    FAILS(MQSTAT(connection, 0, NULL, CODES), MQRC_STS_ERROR);
    FAILS(MQSTAT(connection, 9, &sts, CODES), MQRC_STAT_TYPE_ERROR);
}

void message_handles(void) {
    begin();
    MQCMHO cmho = {MQCMHO_DEFAULT};
    MQDMHO dmho = {MQDMHO_DEFAULT};
    MQSMPO smpo = {MQSMPO_DEFAULT};
    MQIMPO impo = {MQIMPO_DEFAULT};
    MQDMPO dmpo = {MQDMPO_DEFAULT};
    MQMHBO mhbo = {MQMHBO_DEFAULT};
    MQBMHO bmho = {MQBMHO_DEFAULT};
    MQPD pd = {MQPD_DEFAULT};
    MQMD md = {MQMD_DEFAULT};
    MQCHARV name = {"size", 0, 0, MQVS_NULL_TERMINATED, MQCCSI_APPL};
    MQLONG type = MQTYPE_INT32, bytes = 4;
    MQHMSG message;
    void *value = buffer;
#define CREATE MQCRTMH(connection, &cmho, &message, CODES)
#define SET MQSETMP(connection, message, &smpo, &name, &pd, type, bytes, value, CODES)
#define INQUIRE MQINQMP(connection, message, &impo, &name, &pd, &type, bytes, value, &length, CODES)
#define TO_BUFFER MQMHBUF(connection, message, &mhbo, &name, &md, bytes, value, &length, CODES)
#define FROM_BUFFER MQBUFMH(connection, message, &bmho, &md, bytes, value, &length, CODES)
    MISSHAPEN(cmho, CREATE, MQRC_CMHO_ERROR);
    WITH(cmho.Options, MQCMHO_VALIDATE | MQCMHO_NO_VALIDATION, CREATE, MQRC_OPTIONS_ERROR);
    FAILS(MQCRTMH(connection, &cmho, NULL, CODES), MQRC_HMSG_ERROR);
    OK(CREATE);
    MISSHAPEN(smpo, SET, MQRC_SMPO_ERROR);
    MISSHAPEN(pd, SET, MQRC_PD_ERROR);
    WITH(smpo.Options, 1 << 9, SET, MQRC_OPTIONS_ERROR);
    WITH(type, 3, SET, MQRC_PROPERTY_TYPE_ERROR);
    WITH(bytes, 3, SET, MQRC_BUFFER_LENGTH_ERROR);
    WITH(bytes, -1, SET, MQRC_BUFFER_LENGTH_ERROR);
    WITH(value, NULL, SET, MQRC_BUFFER_ERROR);
    WITH(name.VSPtr, NULL, SET, MQRC_PROPERTY_NAME_ERROR);
    WITH(name.VSPtr, "a b", SET, MQRC_PROPERTY_NAME_ERROR);
    WITH(name.VSLength, 0, SET, MQRC_PROPERTY_NAME_LENGTH_ERR);
    WITH(message, MQHM_NONE, SET, MQRC_HMSG_ERROR);
    FAILS(MQSETMP(connection, message, &smpo, NULL, &pd, type, 4, value, CODES), 2442);
    FAILS(INQUIRE, MQRC_PROPERTY_NOT_AVAILABLE);
    OK(SET);
    MISSHAPEN(impo, INQUIRE, MQRC_IMPO_ERROR);
    WITH(bytes, -1, INQUIRE, MQRC_BUFFER_LENGTH_ERROR);
    FAILS(MQINQMP(connection, message, &impo, &name, &pd, NULL, 4, value, &length, CODES), 2473);
    FAILS(MQINQMP(connection, message, &impo, &name, &pd, &type, 4, value, NULL, CODES), 2010);
    MISSHAPEN(dmpo, MQDLTMP(connection, message, &dmpo, &name, CODES), MQRC_DMPO_ERROR);
    MISSHAPEN(mhbo, TO_BUFFER, MQRC_MHBO_ERROR);
    MISSHAPEN(md, TO_BUFFER, MQRC_MD_ERROR);
    WITH(mhbo.Options, MQMHBO_NONE, TO_BUFFER, MQRC_OPTIONS_ERROR);
    MISSHAPEN(bmho, FROM_BUFFER, MQRC_BMHO_ERROR);
    memcpy(md.Format, MQFMT_RF_HEADER_2, 8);
    FAILS(FROM_BUFFER, MQRC_RFH_ERROR);
    MISSHAPEN(dmho, MQDLTMH(connection, &message, &dmho, CODES), MQRC_DMHO_ERROR);
    FAILS(MQDLTMH(connection, NULL, &dmho, CODES), MQRC_HMSG_ERROR);

    MQHMSG stale = message;
    OK(MQDLTMH(connection, &message, &dmho, CODES));
    CHECK(message == MQHM_UNUSABLE_HMSG);
    OK(CREATE);
    WITH(message, stale, SET, MQRC_HMSG_ERROR);
    OK(connection = connect_with(MQCNO_HANDLE_SHARE_BLOCK));
    FAILS(SET, MQRC_HMSG_ERROR);
}

void stale_handles(void) {
    begin();
    MQHOBJ closed = queue;
    OK(MQCLOSE(connection, &queue, MQCO_NONE, CODES));
    OK(open_on(connection, "Q", EVERYTHING));
    MQHOBJ objects[] = {closed, MQHO_NONE, MQHO_UNUSABLE_HOBJ, 0x7fffffff};
    for (int index = 0; index < 4; index++) {
        queue = objects[index];
        FAILS(put(0, "x"), MQRC_HOBJ_ERROR);
        FAILS(get(0), MQRC_HOBJ_ERROR);
        FAILS(MQINQ(connection, queue, 0, NULL, 0, NULL, 0, NULL, CODES), MQRC_HOBJ_ERROR);
        FAILS(MQCLOSE(connection, &queue, MQCO_NONE, CODES), MQRC_HOBJ_ERROR);
    }
    MQHCONN ended = connection;
    OK(MQDISC(&connection, CODES));
    begin();
    MQHCONN connections[] = {ended, MQHC_UNUSABLE_HCONN, MQHC_UNASSOCIATED_HCONN, 0x7fffffff};
    for (int index = 0; index < 4; index++) {
        connection = connections[index];
        FAILS(open_on(connection, "Q", EVERYTHING), MQRC_HCONN_ERROR);
        FAILS(put(0, "x"), MQRC_HCONN_ERROR);
        FAILS(get(0), MQRC_HCONN_ERROR);
        FAILS(MQCMIT(connection, CODES), MQRC_HCONN_ERROR);
        FAILS(MQBACK(connection, CODES), MQRC_HCONN_ERROR);
        FAILS(MQBEGIN(connection, NULL, CODES), MQRC_HCONN_ERROR);
        FAILS(MQDISC(&connection, CODES), MQRC_HCONN_ERROR);
    }
}

void unsupported_calls(void) {
    begin();
    FAILS(mqAddByteString(0, 0, 0, NULL, CODES), 2298);
    FAILS(mqAddInquiry(0, 0, CODES), 2298);
    FAILS(mqAddInteger(0, 0, 0, CODES), 2298);
    FAILS(mqAddIntegerFilter(0, 0, 0, 0, CODES), 2298);
    FAILS(mqAddString(0, 0, 0, NULL, CODES), 2298);
    FAILS(mqAddStringFilter(0, 0, 0, NULL, 0, CODES), 2298);
    FAILS(mqCountItems(0, 0, NULL, CODES), 2298);
    FAILS(mqCreateBag(0, NULL, CODES), 2298);
    FAILS(mqDeleteBag(NULL, CODES), 2298);
    FAILS(mqExecute(0, 0, 0, 0, 0, 0, 0, CODES), 2298);
    FAILS(mqInquireBag(0, 0, 0, NULL, CODES), 2298);
    FAILS(mqInquireByteString(0, 0, 0, 0, NULL, NULL, CODES), 2298);
    FAILS(mqInquireInteger(0, 0, 0, NULL, CODES), 2298);
    FAILS(mqInquireItemInfo(0, 0, 0, NULL, NULL, CODES), 2298);
    FAILS(mqInquireString(0, 0, 0, 0, NULL, NULL, NULL, CODES), 2298);
}
