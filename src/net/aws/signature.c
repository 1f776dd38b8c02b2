/*
 * signature.c
 *		AWS's Signature Version 4, in a request's headers or in a URL.
 *
 * libcurl can sign too, but the versions in long-lived distributions leave out
 * the host's port and our X-Amz headers.
 */
#include "postgres.h"

#include <time.h>

#include "common/hmac.h"
#include "lib/stringinfo.h"
#include "utils/formatting.h"

#include "base/sha256.h"
#include "base/text.h"
#include "net/aws/client.h"

#define ALGORITHM "AWS4-HMAC-SHA256"
#define DIGEST_LENGTH PG_SHA256_DIGEST_LENGTH

/* When a signature is made, and where it holds */
typedef struct Scope
{
	char moment[sizeof("20240229T000000Z")];
	const char *day;
	const char *region;
	const char *service;
	const char *text; /* as it follows the key's id in a credential */
} Scope;

static const char *
Hex(const uint8 *digest)
{
	char *text = palloc(2 * DIGEST_LENGTH + 1);

	for (size_t i = 0; i < DIGEST_LENGTH; i++)
		snprintf(text + 2 * i, 3, "%02x", digest[i]);
	return text;
}

static const char *
Hash(const char *text)
{
	uint8 digest[DIGEST_LENGTH];

	SrSha256(text, strlen(text), digest);
	return Hex(digest);
}

static const uint8 *
Hmac(const uint8 *key, size_t key_length, const char *text)
{
	pg_hmac_ctx *state = pg_hmac_create(PG_SHA256);
	uint8 *digest = palloc(DIGEST_LENGTH);

	if (pg_hmac_init(state, key, key_length) < 0 ||
		pg_hmac_update(state, (const uint8 *) text, strlen(text)) < 0 ||
		pg_hmac_final(state, digest, DIGEST_LENGTH) < 0)
		elog(ERROR, "could not compute an HMAC: %s", pg_hmac_error(state));
	pg_hmac_free(state);
	return digest;
}

static Scope
ScopeAt(time_t now, const char *region, const char *service)
{
	Scope scope = {.region = region, .service = service};
	struct tm utc;

	(void) strftime(scope.moment, sizeof(scope.moment), "%Y%m%dT%H%M%SZ",
					gmtime_r(&now, &utc));
	scope.day = pnstrdup(scope.moment, strcspn(scope.moment, "T"));
	scope.text = psprintf("%s/%s/%s/aws4_request", scope.day, region, service);
	return scope;
}

static const char *
Signature(const SrAwsKeys *keys, const Scope *scope,
		  const char *canonical_request)
{
	const char *secret = psprintf("AWS4%s", keys->secret);
	const char *statement = psprintf(ALGORITHM "\n%s\n%s\n%s", scope->moment,
									 scope->text, Hash(canonical_request));
	const uint8 *key;

	key = Hmac((const uint8 *) secret, strlen(secret), scope->day);
	key = Hmac(key, DIGEST_LENGTH, scope->region);
	key = Hmac(key, DIGEST_LENGTH, scope->service);
	key = Hmac(key, DIGEST_LENGTH, "aws4_request");
	return Hex(Hmac(key, DIGEST_LENGTH, statement));
}

static bool
HasToken(const SrAwsKeys *keys)
{
	return keys->token != NULL && keys->token[0] != '\0';
}

static const char *
HeaderName(const char *header)
{
	return asc_tolower(header, strcspn(header, ":"));
}

static int
CompareHeaders(const ListCell *a, const ListCell *b)
{
	return strcmp(HeaderName(lfirst(a)), HeaderName(lfirst(b)));
}

/* The path is signed with its segments escaped a second time. */
static void
AppendPath(StringInfo out, const char *path)
{
	while (*path == '/')
	{
		size_t length = strcspn(++path, "/");

		appendStringInfo(out, "/%s", SrUrlEscape(pnstrdup(path, length)));
		path += length;
	}
}

/* Also lists the names of the headers, all of which are signed. */
static const char *
CanonicalRequest(const SrRequest *request, const char *path, StringInfo names)
{
	StringInfoData text;
	ListCell *cell;

	initStringInfo(&text);
	appendStringInfo(&text, "%s\n", request->method);
	AppendPath(&text, path);
	appendStringInfoString(&text, "\n\n");
	foreach(cell, request->headers)
	{
		const char *name = HeaderName(lfirst(cell));
		const char *value = (const char *) lfirst(cell) + strlen(name) + 1;

		appendStringInfo(&text, "%s:%s\n", name, SrTrim(value, strlen(value)));
		appendStringInfo(names, "%s%s", names->len > 0 ? ";" : "", name);
	}
	appendStringInfo(&text, "\n%s\n%s", names->data, Hash(request->body));
	return text.data;
}

void
SrAwsSign(const SrAwsOptions *aws, SrRequest *request, const SrAwsKeys *keys,
		  const char *service)
{
	const char *url = ((SrBaseUrl *) linitial(request->base_urls))->url;
	const char *scheme_end = strstr(url, "://");
	const char *host = scheme_end != NULL ? scheme_end + 3 : url;
	int host_length = (int) strcspn(host, "/");
	Scope scope = ScopeAt(time(NULL), aws->region, service);
	StringInfoData names;
	const char *canonical;

	request->headers = list_concat(
		request->headers, list_make2(psprintf("Host: %.*s", host_length, host),
									 psprintf("X-Amz-Date: %s", scope.moment)));
	if (HasToken(keys))
		request->headers =
			lappend(request->headers,
					psprintf("X-Amz-Security-Token: %s", keys->token));
	list_sort(request->headers, CompareHeaders);

	initStringInfo(&names);
	canonical = CanonicalRequest(
		request, psprintf("%s%s", host + host_length, request->path), &names);
	request->headers =
		lappend(request->headers,
				psprintf("Authorization: " ALGORITHM
						 " Credential=%s/%s, SignedHeaders=%s, Signature=%s",
						 keys->id, scope.text, names.data,
						 Signature(keys, &scope, canonical)));
}

char *
SrAwsPresign(const SrAwsAction *action, const SrAwsKeys *keys)
{
	Scope scope = ScopeAt(action->start, action->region, action->service);
	const char *query;
	const char *canonical;

	/* The parameters are signed in alphabetical order. */
	query = psprintf("Action=%s&X-Amz-Algorithm=" ALGORITHM
					 "&X-Amz-Credential=%s&X-Amz-Date=%s&X-Amz-Expires=%d",
					 SrUrlEscape(action->name),
					 SrUrlEscape(psprintf("%s/%s", keys->id, scope.text)),
					 scope.moment, action->lifetime);
	if (HasToken(keys))
		query = psprintf("%s&X-Amz-Security-Token=%s", query,
						 SrUrlEscape(keys->token));
	query = psprintf("%s&X-Amz-SignedHeaders=host", query);

	canonical = psprintf("GET\n/\n%s\nhost:%s\n\nhost\n%s", query, action->host,
						 Hash(""));
	return psprintf("https://%s/?%s&X-Amz-Signature=%s", action->host, query,
					Signature(keys, &scope, canonical));
}
