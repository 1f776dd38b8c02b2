/*
 * request.c
 *		HTTP requests, with retries and failover.
 *
 * Each round asks every base URL in turn, so that a dead one costs no pause.
 * Only one whose failure may pass takes part in the next round.
 */
#include "postgres.h"

#include "common/pg_prng.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"

#include "base/pause.h"
#include "net/transfer.h"

#define FIRST_PAUSE 100L /* ms */
#define MAX_MESSAGE_LENGTH 2000

char *
SrOptionName(const SrHttpOptions *http, const char *name)
{
	return http->server != NULL
			   ? psprintf("the option %s of server \"%s\"", name, http->server)
			   : psprintf(SR_SETTING_PREFIX ".%s", name);
}

const char *
SrReplyMessage(const SrReply *reply)
{
	const char *message = SrReplyString(reply->json, "message");

	if (message == NULL)
		message = SrReplyString(reply->json, "Message");
	if (message == NULL)
		return "no reason given";
	return pnstrdup(message, pg_mbcliplen(message, (int) strlen(message),
										  MAX_MESSAGE_LENGTH));
}

void
SrReplyRaiseUnexpected(const SrReply *reply)
{
	ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
			errmsg("could not %s: unexpected reply from %s", reply->purpose,
				   reply->url),
			SrReplyIsSuccess(reply)
				? errdetail("A member of the reply is missing or invalid.")
				: errdetail("HTTP status %d: %s", reply->status,
							SrReplyMessage(reply)));
}

char *
SrReplyRequireString(const SrReply *reply, const char *key)
{
	char *text = SrReplyString(reply->json, key);

	if (text == NULL)
		SrReplyRaiseUnexpected(reply);
	return text;
}

static SrVerdict
Judge(const SrRequest *request, const SrReply *reply)
{
	if (reply->status == 408 || reply->status == 429 ||
		(reply->status >= 500 && reply->status != 501))
		return SR_VERDICT_TRANSIENT;
	if (reply->status >= 300 && reply->status < 400)
		return SR_VERDICT_FOREIGN;
	return request->judge(reply);
}

static bool
Attempt(const SrRequest *request, const SrBaseUrl *base, SrReply *reply,
		SrTransferFailure *failure)
{
	if (!SrTransfer(request, base, reply, failure))
		return false;

	switch (Judge(request, reply))
	{
		case SR_VERDICT_ANSWER:
			return true;
		case SR_VERDICT_TRANSIENT:
			*failure = (SrTransferFailure){
				.sqlstate = ERRCODE_CONNECTION_FAILURE,
				.cause = psprintf("HTTP status %d (%s)", reply->status,
								  SrReplyMessage(reply)),
				.transient = true};
			break;
		case SR_VERDICT_FOREIGN:
			*failure = (SrTransferFailure){
				.sqlstate = ERRCODE_PROTOCOL_VIOLATION,
				.cause =
					psprintf("the reply, with HTTP status %d, is not from %s",
							 reply->status, request->service),
				.hint =
					"Check the URL and its path. Redirects are not followed."};
			break;
	}
	return false;
}

/* The jitter keeps backends that failed together from returning together. */
static void
PauseAfterRound(const SrHttpOptions *http, int round, int retry_after)
{
	long ceiling = FIRST_PAUSE << round;
	long pause = (long) pg_prng_uint64_range(&pg_global_prng_state, ceiling / 2,
											 ceiling);

	SrPause(Min(Max(pause, retry_after * 1000L), http->timeout));
}

static void __attribute__((noreturn))
RaiseFailures(const SrRequest *request, const SrTransferFailure *failures)
{
	StringInfoData causes;
	const char *hint = NULL;
	ListCell *cell;

	initStringInfo(&causes);
	foreach(cell, request->base_urls)
	{
		const SrTransferFailure *failure =
			&failures[foreach_current_index(cell)];

		appendStringInfo(&causes, "%s%s: %s", causes.len > 0 ? "; " : "",
						 ((SrBaseUrl *) lfirst(cell))->url, failure->cause);
		if (hint == NULL)
			hint = failure->hint;
	}
	ereport(ERROR, errcode(failures[0].sqlstate),
			errmsg("could not %s: %s", request->purpose, causes.data),
			hint != NULL ? errhint("%s", hint) : 0);
}

SrReply
SrRequestSend(const SrRequest *request)
{
	int count = list_length(request->base_urls);
	int first = request->preferred != NULL ? *request->preferred : 0;
	SrTransferFailure *failures = palloc0(count * sizeof(SrTransferFailure));

	for (int round = 0;; round++)
	{
		bool hopeful = false;
		int retry_after = 0;

		for (int turn = 0; turn < count; turn++)
		{
			int i = (first + turn) % count;
			SrReply reply;

			if (round > 0 && !failures[i].transient)
				continue;
			if (Attempt(request, list_nth(request->base_urls, i), &reply,
						&failures[i]))
			{
				if (request->preferred != NULL)
					*request->preferred = i;
				return reply;
			}
			hopeful |= failures[i].transient;
			retry_after = Max(retry_after, reply.retry_after);
		}
		if (!hopeful || round >= request->http->max_retries)
			RaiseFailures(request, failures);
		PauseAfterRound(request->http, round, retry_after);
	}
}
