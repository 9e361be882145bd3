/* Calls as COBOL makes them, in a program that also has the C library. */

#include "check.h"

#include <dlfcn.h>

static void *verb(const char *name) {
    void *library = dlopen("libmqmcb.so", RTLD_NOW);
    CHECK(library != NULL && dlsym(library, name) != NULL);
    return dlsym(library, name);
}

/* CALL ... USING, which must leave RETURN-CODE at 0. The casts give each call its prototype. */
#define P void *
#define CALL(name, types, ...) CHECK(((int (*) types)verb(name))(__VA_ARGS__, CODES) == 0)
#define USING_1 (P, P, P)
#define USING_2 (P, P, P, P)
#define USING_3 (P, P, P, P, P)
#define USING_4 (P, P, P, P, P, P)
#define USING_6 (P, P, P, P, P, P, P, P)
#define USING_7 (P, P, P, P, P, P, P, P, P)
#define USING_8 (P, P, P, P, P, P, P, P, P, P)
#define USING_9 (P, P, P, P, P, P, P, P, P, P, P)
#define LONG(value) &(MQLONG){value}

void cobol_and_c_share_their_handles(void) {
    MQOD od = named("Q");
    MQMD md = {MQMD_DEFAULT};
    MQPMO pmo = {MQPMO_DEFAULT};
    MQGMO gmo = {MQGMO_DEFAULT};
    MQCNO cno = {MQCNO_DEFAULT};
    MQSTS sts = {MQSTS_DEFAULT};
    MQLONG selector = MQIA_INHIBIT_GET, value = MQQA_GET_INHIBITED;
    OK(CALL("MQCONN", USING_2, "QM1", &connection));
    WARNS(CALL("MQCONNX", USING_3, "QM1", &cno, &connection), MQRC_ALREADY_CONNECTED);
    OK(CALL("MQOPEN", USING_4, &connection, &od, LONG(EVERYTHING), &queue));
    WARNS(CALL("MQBEGIN", USING_2, &connection, NULL), MQRC_NO_EXTERNAL_PARTICIPANTS);
    OK(put(MQPMO_SYNCPOINT, "from C"));
    OK(CALL("MQCMIT", USING_1, &connection));
    OK(CALL("MQBACK", USING_1, &connection));
    OK(CALL("MQGET", USING_7, &connection, &queue, &md, &gmo, LONG(99), buffer, &length));
    CHECK(got("from C"));
    OK(CALL("MQPUT", USING_6, &connection, &queue, &md, &pmo, LONG(5), "COBOL"));
    OK(CALL("MQPUT1", USING_6, &connection, &od, &md, &pmo, LONG(3), "COBOL"));
    OK(get(0); CHECK(got("COBOL")));
    OK(get(0); CHECK(got("COB")));
    OK(CALL("MQSET", USING_8, &connection, &queue, LONG(1), &selector, LONG(1), &value, LONG(0), NULL));
    value = 0;
    OK(CALL("MQINQ", USING_8, &connection, &queue, LONG(1), &selector, LONG(1), &value, LONG(0), NULL));
    CHECK(value == MQQA_GET_INHIBITED);
    OK(CALL("MQSTAT", USING_3, &connection, LONG(MQSTAT_TYPE_ASYNC_ERROR), &sts));
    OK(CALL("MQXCNVC", USING_9, &connection, LONG(0), LONG(819), LONG(1), "A", LONG(37), LONG(9),
            buffer, &length));
    CHECK(got("\xc1"));
    FAILS(CALL("MQSUB", USING_4, &connection, NULL, NULL, NULL), MQRC_SD_ERROR);
    MQSD sd = {MQSD_DEFAULT};
    MQHOBJ managed = MQHO_NONE, subscription;
    MQLONG action = MQSR_ACTION_PUBLICATION;
    sd.Options = MQSO_CREATE | MQSO_MANAGED;
    sd.ObjectString.VSPtr = "t";
    sd.ObjectString.VSLength = 1;
    OK(CALL("MQSUB", USING_4, &connection, &sd, &managed, &subscription));
    FAILS(CALL("MQSUBRQ", USING_4, &connection, &subscription, &action, NULL), MQRC_NO_RETAINED_MSG);
    FAILS(CALL("MQCMIT", USING_1, NULL), MQRC_HCONN_ERROR);
    FAILS(CALL("MQPUT", USING_6, &connection, &queue, &md, &pmo, NULL, "x"), 2005);
    OK(CALL("MQCLOSE", USING_3, &connection, &queue, LONG(MQCO_NONE)));
    OK(CALL("MQDISC", USING_1, &connection));
}

void cobol_has_message_handles(void) {
    MQCMHO cmho = {MQCMHO_DEFAULT};
    MQDMHO dmho = {MQDMHO_DEFAULT};
    MQSMPO smpo = {MQSMPO_DEFAULT};
    MQIMPO impo = {MQIMPO_DEFAULT};
    MQDMPO dmpo = {MQDMPO_DEFAULT};
    MQMHBO mhbo = {MQMHBO_DEFAULT};
    MQBMHO bmho = {MQBMHO_DEFAULT};
    MQPD pd = {MQPD_DEFAULT};
    MQMD md = {MQMD_DEFAULT};
    MQCHARV name = {"city", 0, 0, 4, MQCCSI_APPL};
    MQLONG type = MQTYPE_STRING;
    MQHMSG message;
    begin();
    OK(CALL("MQCRTMH", USING_3, &connection, &cmho, &message));
    OK(CALL("MQSETMP", USING_8, &connection, &message, &smpo, &name, &pd, &type, LONG(4), "Oslo"));
    OK(CALL("MQMHBUF", USING_8, &connection, &message, &mhbo, &name, &md, LONG(999), buffer, &length));
    OK(CALL("MQDLTMP", USING_4, &connection, &message, &dmpo, &name));
    OK(CALL("MQBUFMH", USING_7, &connection, &message, &bmho, &md, &length, buffer, &length));
    OK(CALL("MQINQMP", USING_9, &connection, &message, &impo, &name, &pd, &type, LONG(9), buffer,
            &length));
    CHECK(got("Oslo"));
    OK(CALL("MQDLTMH", USING_3, &connection, &message, &dmho));
}
