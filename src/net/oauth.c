/*
 * oauth.c
 *		Access tokens by OAuth's client credentials grant.
 */
#include "postgres.h"

#include <time.h>

#include "net/lease.h"
#include "net/oauth.h"

#define PURPOSE "get an OAuth token"
#define ASSUMED_LIFETIME 300 /* s, if the server does not say */

static SrVerdict
JudgeReply(const SrReply *reply)
{
	return SrReplyIsDenial(reply) ||
				   SrReplyString(reply->json, SrReplyIsSuccess(reply)
												  ? "access_token"
												  : "error") != NULL
			   ? SR_VERDICT_ANSWER
			   : SR_VERDICT_FOREIGN;
}

static SrReply
RequestToken(const SrOAuthClient *client)
{
	const char *scope = client->scope;
	SrRequest request = {
		.http = client->http,
		.purpose = PURPOSE,
		.service = "an OAuth token endpoint",
		.base_urls = SrOnlyBaseUrl(client->token_url),
		.method = "POST",
		.path = "",
		.headers = list_make1("Accept: application/json"),
		.body = psprintf("grant_type=client_credentials%s%s",
						 scope[0] != '\0' ? "&scope=" : "", SrUrlEscape(scope)),
		.user = client->id,
		.password = client->secret,
		.ca_file = client->http->ca_file,
		.client_certificate = true,
		.judge = JudgeReply,
	};
	SrReply reply = SrRequestSend(&request);

	/* Some servers want the credentials form-encoded, as RFC 6749 says. */
	if (!SrReplyIsSuccess(&reply) &&
		(strcmp(SrUrlEscape(request.user), request.user) != 0 ||
		 strcmp(SrUrlEscape(client->secret), client->secret) != 0))
	{
		request.user = SrUrlEscape(request.user);
		request.password = SrUrlEscape(client->secret);
		reply = SrRequestSend(&request);
	}
	if (!SrReplyIsSuccess(&reply))
	{
		/* Only the code is quoted: a description may repeat the secret. */
		const char *code = SrReplyString(reply.json, "error");

		ereport(
			ERROR, errcode(SR_ERRCODE_CREDENTIALS),
			errmsg("could not %s: %s refused client \"%s\" with HTTP status %d",
				   PURPOSE, reply.url, request.user, reply.status),
			code != NULL ? errdetail("The error is \"%s\".", code) : 0);
	}
	return reply;
}

SrToken
SrOAuthToken(const SrOAuthClient *client, bool renew)
{
	SrLease lease = {client->holder, "OAuth",
					 psprintf("%s\n%s\n%s\n%s", client->token_url, client->id,
							  client->scope, client->secret)};
	List *held = SrLeaseValues(&lease, renew);

	if (held == NIL)
	{
		SrReply reply = RequestToken(client);
		int lifetime = SrReplyNumber(reply.json, "expires_in");

		if (lifetime == 0)
			lifetime = ASSUMED_LIFETIME;
		held = list_make2(SrReplyString(reply.json, "access_token"),
						  psprintf("%lld", (long long) time(NULL) + lifetime));
		SrLeaseBegin(&lease, held, lifetime);
	}
	return (SrToken){linitial(held), strtoll(lsecond(held), NULL, 10)};
}
