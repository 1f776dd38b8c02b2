/*
 * msk.c
 *		Tokens for the IAM access control of Amazon MSK.
 *
 * A token is a URL that is presigned by AWS's Signature Version 4, in
 * base64url.  Nothing is sent to that URL.
 */
#include "postgres.h"

#include <time.h>

#include "common/base64.h"

#include "kafka/library.h"
#include "kafka/msk.h"

#define SERVICE "kafka-cluster"
#define LIFETIME 900 /* s */

/* Without padding */
static char *
Base64Url(const char *text)
{
	int length = (int) strlen(text);
	int room = pg_b64_enc_len(length);
	char *encoded = palloc0(room + 1);

	if (pg_b64_encode((const void *) text, length, encoded, room) < 0)
		elog(ERROR, "could not encode a token");
	for (char *c = encoded; *c != '\0'; c++)
		*c = *c == '+' ? '-' : *c == '/' ? '_' : *c;
	encoded[strcspn(encoded, "=")] = '\0';
	return encoded;
}

SrToken
SrMskToken(const char *region, const SrAwsKeys *keys)
{
	SrAwsAction action = {
		.name = SERVICE ":Connect",
		.service = SERVICE,
		.region = region,
		.host = psprintf("kafka.%s.amazonaws.com", region),
		.start = time(NULL),
		.lifetime = LIFETIME,
	};
	const char *url = SrMainLibrary()->aws_presign(&action, keys);

	return (SrToken){Base64Url(psprintf(
						 "%s&User-Agent=schema_registry%%2F" SR_VERSION, url)),
					 action.start + LIFETIME};
}
