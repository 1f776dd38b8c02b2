/*
 * transfer.c
 *		Takes libcurl's place, so that the fuzzer writes the replies.
 *
 * A reply is three digits for the status, the header X-Amzn-ErrorType up to the
 * end of that line, and then the body.
 */
#include "postgres.h"

#include "../fuzz.h"
#include "net/transfer.h"

/* Stands between replies; seeds/replies.py has it too. */
#define SEPARATOR "\n----\n"

SrFuzzPart sr_fuzz_replies;

/* What a server said may come back in a request, and must stay text there. */
static void
CheckRequest(const SrRequest *request, const SrBaseUrl *base)
{
	if (strncmp(base->url, SR_FUZZ_URL, strlen(SR_FUZZ_URL)) != 0)
		elog(ERROR, "a request is for another server: %s", base->url);
	for (const char *at = request->path; *at != '\0'; at++)
	{
		if (!isgraph((unsigned char) *at) || *at == '#')
			elog(ERROR, "a path is not escaped: %s", request->path);
	}
	if (request->body != NULL && request->body[0] == '{' &&
		SrReplyParse(request->body) == NULL)
		elog(ERROR, "a request is not JSON: %s", request->body);
}

/* The text up to the next separator, which is passed over */
static char *
TakeUntil(const char *separator)
{
	SrFuzzPart rest = sr_fuzz_replies;
	const char *end =
		memmem(rest.data, rest.length, separator, strlen(separator));
	size_t length = end != NULL ? end - rest.data : rest.length;
	size_t taken = end != NULL ? length + strlen(separator) : length;

	sr_fuzz_replies = (SrFuzzPart){rest.data + taken, rest.length - taken};
	return pnstrdup(rest.data, length);
}

bool
SrTransfer(const SrRequest *request, const SrBaseUrl *base, SrReply *reply,
		   SrTransferFailure *failure)
{
	char *line = TakeUntil("\n");
	size_t digits = strspn(line, "0123456789");

	CheckRequest(request, base);
	*reply = (SrReply){.purpose = request->purpose, .url = base->url};
	if (digits != 3)
	{
		*failure = (SrTransferFailure){ERRCODE_CONNECTION_FAILURE, "no reply"};
		return false;
	}
	reply->status = (int) strtol(line, NULL, 10);
	reply->aws_error_type = line + digits;
	reply->body = TakeUntil(SEPARATOR);
	reply->length = strlen(reply->body);
	reply->json = SrReplyParse(reply->body);
	return true;
}
