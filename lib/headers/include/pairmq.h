/* What PairMQ adds to the MQI: the notifications of MQGMO_SET_SIGNAL. */

#ifndef PAIRMQ_H
#define PAIRMQ_H

#include "cmqc.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A descriptor for poll or select, readable when pairmq_receive may have a notification.
 * It belongs to the connection: do not read or close it. */
int pairmq_receive_fd(MQHCONN connection);

/* Takes one notification, and never blocks. Returns 0 if there is none. Otherwise it returns 1,
 * with the Signal1 of that MQGET's MQGMO in *tag and an MQRC_* code in *reason. */
int pairmq_receive(MQHCONN connection, MQLONG *tag, MQLONG *reason);

#ifdef __cplusplus
}
#endif

#endif
