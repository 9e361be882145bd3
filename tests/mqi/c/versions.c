/* Every version of every structure, cut to its length. Going past the end would crash. */

#include "check.h"

static const size_t MD_BYTES[] = {MQMD_LENGTH_1, MQMD_LENGTH_2};
static const size_t OD_BYTES[] = {MQOD_LENGTH_1, MQOD_LENGTH_2, MQOD_LENGTH_3, MQOD_LENGTH_4};
static const size_t PMO_BYTES[] = {MQPMO_LENGTH_1, MQPMO_LENGTH_2, MQPMO_LENGTH_3};
static const size_t GMO_BYTES[] = {MQGMO_LENGTH_1, MQGMO_LENGTH_2, MQGMO_LENGTH_3, MQGMO_LENGTH_4};
static const size_t STS_BYTES[] = {MQSTS_LENGTH_1, MQSTS_LENGTH_2};
static const size_t CSP_BYTES[] = {MQCSP_LENGTH_1, MQCSP_LENGTH_2, MQCSP_LENGTH_3};
static const size_t CNO_BYTES[] = {MQCNO_LENGTH_1, MQCNO_LENGTH_2, MQCNO_LENGTH_3, MQCNO_LENGTH_4,
                                   MQCNO_LENGTH_5, MQCNO_LENGTH_6, MQCNO_LENGTH_7, MQCNO_LENGTH_8};

#define EACH(version, KIND) \
    for (MQLONG version = 1; version <= (MQLONG)(sizeof KIND##_BYTES / sizeof(size_t)); version++)

#define CUT(name, KIND, version) \
    MQ##KIND whole_##name = {MQ##KIND##_DEFAULT}; \
    whole_##name.Version = version; \
    MQ##KIND *name = guarded(&whole_##name, KIND##_BYTES[version - 1])

void connects_with_each_version(void) {
    EACH(cno_version, CNO) EACH(csp_version, CSP) {
        CUT(cno, CNO, cno_version);
        CUT(csp, CSP, csp_version);
        if (cno_version >= 5) cno->SecurityParmsPtr = csp;
        if (cno_version >= 7) strcpy(cno->ApplName, "billing");
        OK(MQCONNX(guarded("QM1", 4), cno, &connection, CODES));
        OK(queue = open_on(connection, "Q", EVERYTHING));
        MQMD md = {MQMD_DEFAULT};
        MQPMO pmo = {MQPMO_DEFAULT};
        OK(put_as(&md, &pmo, ""));
        CHECK(HOLDS(md.PutApplName, cno_version >= 7 ? "billing" : "test-program"));
        OK(MQDISC(&connection, CODES));
        CHECK(connection == MQHC_UNUSABLE_HCONN);
    }
    char padded[MQ_Q_MGR_NAME_LENGTH];
    memcpy(memset(padded, ' ', sizeof padded), "QM1", 3);
    OK(MQCONN(guarded(padded, sizeof padded), &connection, CODES));
}

void opens_with_each_version(void) {
    begin();
    EACH(version, OD) {
        CUT(od, OD, version);
        memcpy(od->ObjectName, "Q\0rubbish", 9);
        OK(MQOPEN(connection, od, MQOO_OUTPUT, &queue, CODES));
        CHECK(memcmp(od->ObjectName, "Q\0rubbish", 9) == 0);
        CHECK(version < 2 || od->KnownDestCount == 1);
        CHECK(version < 3 || (HOLDS(od->ResolvedQName, "Q") && HOLDS(od->ResolvedQMgrName, "QM1")));
        CHECK(version < 4 || od->ResolvedType == MQOT_Q);
        OK(MQCLOSE(connection, &queue, MQCO_NONE, CODES));
        CHECK(queue == MQHO_UNUSABLE_HOBJ);
    }
}

static void get_with(MQLONG md_version, MQLONG gmo_version, const MQMD *put_md) {
    CUT(md, MD, md_version);
    CUT(gmo, GMO, gmo_version);
    char *data = guarded(".....", 5);
    OK(MQGET(connection, queue, md, gmo, 5, data, &length, CODES));
    CHECK(length == 5 && memcmp(data, "hello", 5) == 0);
    CHECK(md->Version == md_version && memcmp(md->MsgId, put_md->MsgId, sizeof md->MsgId) == 0);
    CHECK(HOLDS(md->ReplyToQMgr, "QM1") && HOLDS(gmo->ResolvedQName, "Q"));
    CHECK(gmo_version < 2 || gmo->GroupStatus == MQGS_NOT_IN_GROUP);
    CHECK(gmo_version < 3 || (gmo->ReturnedLength == 5 && memcmp(gmo->MsgToken, MQMTOK_NONE, 16)));
}

void puts_and_gets_with_each_version(void) {
    begin();
    EACH(md_version, MD) EACH(pmo_version, PMO) EACH(get_md_version, MD) EACH(gmo_version, GMO) {
        CUT(md, MD, md_version);
        CUT(pmo, PMO, pmo_version);
        OK(MQPUT(connection, queue, md, pmo, 5, guarded("hello", 5), CODES));
        CHECK(memcmp(md->MsgId, MQMI_NONE, sizeof md->MsgId) != 0);
        CHECK(HOLDS(pmo->ResolvedQName, "Q") && HOLDS(pmo->ResolvedQMgrName, "QM1"));
        get_with(get_md_version, gmo_version, md);
    }
    EACH(od_version, OD) EACH(md_version, MD) EACH(pmo_version, PMO) {
        CUT(od, OD, od_version);
        CUT(md, MD, md_version);
        CUT(pmo, PMO, pmo_version);
        strcpy(od->ObjectName, "Q");
        OK(MQPUT1(connection, od, md, pmo, 5, guarded("hello", 5), CODES));
        CHECK(od_version < 3 || HOLDS(od->ResolvedQName, "Q"));
        get_with(2, 4, md);
    }
}

void reports_asynchronous_puts_with_each_version(void) {
    ask("ALTER QLOCAL(Q) MAXDEPTH(2)");
    begin();
    EACH(version, STS) {
        CUT(sts, STS, version);
        for (int count = 0; count < 3; count++) OK(put(MQPMO_ASYNC_RESPONSE, "soon"));
        OK(MQSTAT(connection, MQSTAT_TYPE_ASYNC_ERROR, sts, CODES));
        CHECK(sts->PutSuccessCount == 2 && sts->PutWarningCount == 0 && sts->PutFailureCount == 1);
        CHECK(sts->CompCode == MQCC_FAILED && sts->Reason == MQRC_Q_FULL);
        CHECK(HOLDS(sts->ObjectName, "Q"));
        OK(MQSTAT(connection, MQSTAT_TYPE_ASYNC_ERROR, sts, CODES));
        CHECK(sts->CompCode == MQCC_OK && sts->PutSuccessCount + sts->PutFailureCount == 0);
        OK(get(0));
        OK(get(0));
    }
}

void a_version_1_descriptor_has_its_group_in_an_extension(void) {
    begin();
    struct { MQMDE mde; char text[4]; } extended = {{MQMDE_DEFAULT}, {'d', 'a', 't', 'a'}};
    memcpy(extended.mde.Format, MQFMT_STRING, 8);
    memcpy(extended.mde.GroupId, "group", 5);
    extended.mde.MsgSeqNumber = 7;
    extended.mde.MsgFlags = MQMF_MSG_IN_GROUP;
    MQPMO pmo = {MQPMO_DEFAULT};
    CUT(md, MD, 1);
    memcpy(md->Format, MQFMT_MD_EXTENSION, 8);
    OK(MQPUT(connection, queue, md, &pmo, sizeof extended, &extended, CODES));
    CHECK(HOLDS(md->Format, "MQHMDE"));

    MQGMO gmo = {MQGMO_DEFAULT};
    gmo.Options = MQGMO_BROWSE_FIRST;
    CUT(second, MD, 2);
    OK(get_as(second, &gmo));
    CHECK(got("data") && HOLDS(second->Format, "MQSTR") && second->MsgSeqNumber == 7);

    CUT(first, MD, 1);
    WARNS(MQGET(connection, queue, first, &gmo, 2, buffer, &length, CODES), 2080);
    CHECK(length == sizeof extended);
    OK(MQGET(connection, queue, first, &gmo, length, buffer, &length, CODES));
    extended.mde.CodedCharSetId = second->CodedCharSetId;
    CHECK(HOLDS(first->Format, "MQHMDE") && memcmp(buffer, &extended, sizeof extended) == 0);

    gmo.Options = MQGMO_NONE;
    OK(MQGET(connection, queue, first, &gmo, 4, buffer, &length, CODES));
    CHECK(got("data") && HOLDS(first->Format, "MQSTR"));

    extended.mde.StrucLength = 8;
    FAILS(MQPUT(connection, queue, md, &pmo, sizeof extended, &extended, CODES), MQRC_MDE_ERROR);
    FAILS(MQPUT(connection, queue, md, &pmo, 10, &extended, CODES), MQRC_MDE_ERROR);
}

void structures_need_not_be_aligned(void) {
    begin();
    MQMD md = {MQMD_DEFAULT};
    MQGMO gmo = {MQGMO_DEFAULT};
    char packed[1 + sizeof md + sizeof gmo] __attribute__((aligned(8)));
    OK(put(0, "odd"));
    OK(MQGET(connection, queue, memcpy(packed + 1, &md, sizeof md),
             memcpy(packed + 1 + sizeof md, &gmo, sizeof gmo), 3, buffer, &length, CODES));
    CHECK(got("odd"));
}
