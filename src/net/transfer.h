/*
 * transfer.h
 *		One exchange with one host, through libcurl.
 */
#ifndef SR_NET_TRANSFER_H
#define SR_NET_TRANSFER_H

#include "net/request.h"

typedef struct SrTransferFailure
{
	int sqlstate;
	const char *cause;
	const char *hint; /* may be NULL */
	bool transient;	  /* another attempt may succeed */
} SrTransferFailure;

/* Returns false if no whole reply arrived.  A cancel is raised. */
extern bool SrTransfer(const SrRequest *request, const SrBaseUrl *base,
					   SrReply *reply, SrTransferFailure *failure);

#endif
