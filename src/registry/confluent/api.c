/*
 * api.c
 *		Calls to Confluent's REST API.
 */
#include "postgres.h"

#include "base/lru.h"
#include "base/names.h"
#include "net/oauth.h"
#include "registry/confluent/confluent.h"

#define MEDIA_TYPE "application/vnd.schemaregistry.v1+json"

#define ERROR_FORBIDDEN_BY_MODE 42205

static int
ErrorCode(const SrReply *reply)
{
	return SrReplyNumber(reply->json, "error_code");
}

/* A plain 404, even from a registry, says only that the path is wrong. */
static bool
IsNotFound(const SrReply *reply)
{
	return reply->status == 404 && ErrorCode(reply) / 100 == 404;
}

static SrVerdict
JudgeReply(const SrReply *reply)
{
	bool genuine;

	if (SrReplyIsSuccess(reply))
		genuine = reply->json != NULL;
	else if (reply->status == 404)
		genuine = IsNotFound(reply);
	else /* Apicurio's code is 0 for most errors. */
		genuine = SrReplyIsDenial(reply) ||
				  json_is_integer(json_object_get(reply->json, "error_code"));
	return genuine ? SR_VERDICT_ANSWER : SR_VERDICT_FOREIGN;
}

/* The body varies: an object, Karapace's bare string, or nothing at all. */
static bool
IsUnknownPath(const SrReply *reply)
{
	return reply->status == 404 && !IsNotFound(reply);
}

static SrVerdict
JudgeProbe(const SrReply *reply)
{
	return IsUnknownPath(reply) ? SR_VERDICT_ANSWER : JudgeReply(reply);
}

static void
AddBearer(SrRequest *request, const char *token)
{
	request->headers =
		lappend(request->headers, psprintf("Authorization: Bearer %s", token));
}

static const char *
OAuthToken(const SrRegistry *registry, bool renew)
{
	const SrConfluentOptions *options = registry->options;
	SrOAuthClient client = {.http = &registry->remote->http,
							.holder = SrHolder(registry),
							.token_url = options->oauth_token_url,
							.id = options->oauth_client_id,
							.scope = options->oauth_scope};

	if (client.token_url[0] == '\0' || client.id[0] == '\0')
		ereport(ERROR, errcode(SR_ERRCODE_CREDENTIALS),
				errmsg("OAuth needs %s and %s",
					   SrOptionOf(registry, "oauth_token_url"),
					   SrServerName(registry) != NULL
						   ? "a user mapping with oauth_client_id"
						   : SrOptionOf(registry, "oauth_client_id")));
	client.secret = SrSecretRequire(&options->oauth_client_secret);
	return SrOAuthToken(&client, renew).value;
}

/*
 * Without the option "auth", a server logs in with whichever credentials the
 * user mapping has.
 */
static SrAuth
AuthOf(const SrRegistry *registry)
{
	const SrConfluentOptions *options = registry->options;
	List *given = registry->remote->given;

	if (SrServerName(registry) == NULL || SrFindName(given, "auth") >= 0)
		return options->auth;
	if (options->oauth_client_id[0] != '\0')
		return SR_AUTH_OAUTH;
	if (options->token.literal[0] != '\0' || options->token.path[0] != '\0')
		return SR_AUTH_BEARER;
	return options->username[0] != '\0' ? SR_AUTH_BASIC : SR_AUTH_NONE;
}

/* Which of the registry's URLs answered last, until the next call */
static int *
PreferredUrl(const SrRegistry *registry)
{
	static SrLru preferences = {.name = "schema_registry preferred URL",
								.max_items = 100};
	const char *url = ((const SrConfluentOptions *) registry->options)->url;
	SrLruKey key = SR_LRU_KEY(SrLruString(url));
	int *preferred = SrLruFind(&preferences, key);

	if (preferred == NULL)
	{
		preferred = SrLruBegin(&preferences, key, sizeof(int));
		*preferred = 0;
		SrLruAdd(&preferences, preferred);
	}
	return preferred;
}

static SrReply
SendWithCredentials(const SrRegistry *registry, SrRequest request, bool renew)
{
	const SrConfluentOptions *options = registry->options;

	request.headers = list_concat(
		list_make3(
			"Accept: " MEDIA_TYPE ", application/json",
			"Content-Type: " MEDIA_TYPE,
			/* Without this, Confluent Cloud leaves out rules and GUIDs. */
			"Confluent-Accept-Unknown-Properties: true"),
		SrConfluentHeaders(registry));

	switch (AuthOf(registry))
	{
		case SR_AUTH_NONE:
			break;
		case SR_AUTH_BASIC:
			/* Without a user name, the credentials in the URL apply. */
			if (options->username[0] != '\0')
			{
				request.user = options->username;
				request.password = SrSecretRequire(&options->password);
			}
			break;
		case SR_AUTH_BEARER:
			AddBearer(&request, SrSecretRequire(&options->token));
			break;
		case SR_AUTH_OAUTH:
			AddBearer(&request, OAuthToken(registry, renew));
			break;
	}
	return SrRequestSend(&request);
}

SrReply
SrConfluentSend(const SrRegistry *registry, SrRequest request)
{
	SrReply reply;

	SrRequireFetch(registry, request.purpose);
	request.http = &registry->remote->http;
	request.service = "a schema registry";
	if (request.base_urls == NIL)
		request.base_urls = SrConfluentBaseUrls(registry);
	request.preferred = PreferredUrl(registry);
	request.ca_file = request.http->ca_file;
	request.client_certificate = true;

	reply = SendWithCredentials(registry, request, false);
	if (reply.status == 401 && AuthOf(registry) == SR_AUTH_OAUTH)
		reply = SendWithCredentials(registry, request, true);
	return reply;
}

/* NULL if credentials were sent */
static const char *
MissingLoginHint(const SrRegistry *registry)
{
	const SrConfluentOptions *options = registry->options;
	const char *server = SrServerName(registry);
	SrAuth auth = AuthOf(registry);

	if (auth == SR_AUTH_NONE &&
		(server == NULL || SrFindName(registry->remote->given, "auth") >= 0))
		return psprintf(
			"Set %s, which is \"none\", to \"basic\", \"bearer\" or \"oauth\".",
			SrOptionOf(registry, "auth"));
	if (server != NULL &&
		(auth == SR_AUTH_NONE ||
		 (auth == SR_AUTH_BASIC && options->username[0] == '\0')))
		return psprintf(
			"Give the role a user mapping for server \"%s\" with its credentials.",
			server);
	return NULL;
}

/* The reply is not quoted, since it may repeat the credentials. */
static void __attribute__((noreturn))
RaiseDenial(const SrRegistry *registry, const SrReply *reply)
{
	const char *hint = MissingLoginHint(registry);

	ereport(
		ERROR, errcode(SR_ERRCODE_CREDENTIALS),
		errmsg("could not %s: %s refused the credentials with HTTP status %d",
			   reply->purpose, reply->url, reply->status),
		hint != NULL ? errhint("%s", hint) : 0);
}

static bool
Conclude(const SrRegistry *registry, bool has_body, const SrReply *reply)
{
	int sqlstate;

	if (SrReplyIsSuccess(reply) || IsNotFound(reply))
		return SrReplyIsSuccess(reply);
	if (SrReplyIsDenial(reply))
		RaiseDenial(registry, reply);

	/* Only a body can be invalid.  For a GET, class 22 would mean a bad row. */
	if (!has_body)
		SrReplyRaiseUnexpected(reply);
	if (reply->status == 409)
		sqlstate = ERRCODE_CHECK_VIOLATION;
	else if (ErrorCode(reply) == ERROR_FORBIDDEN_BY_MODE)
		sqlstate = ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE;
	else if (reply->status == 422)
		sqlstate = ERRCODE_INVALID_PARAMETER_VALUE;
	else
		SrReplyRaiseUnexpected(reply);
	ereport(ERROR, errcode(sqlstate),
			errmsg("could not %s: %s", reply->purpose, SrReplyMessage(reply)),
			errdetail("%s replied with error code %d.", reply->url,
					  ErrorCode(reply)));
}

bool
SrConfluentCall(const SrRegistry *registry, const char *purpose,
				const char *method, const char *path, const char *body,
				SrReply *reply)
{
	*reply = SrConfluentSend(registry, (SrRequest){.purpose = purpose,
												   .method = method,
												   .path = path,
												   .body = body,
												   .judge = JudgeReply});
	return Conclude(registry, body != NULL, reply);
}

void
SrConfluentWrite(const SrRegistry *registry, const char *purpose,
				 const char *method, const char *path, const char *body,
				 SrReply *reply)
{
	SrRequireRegister(registry, purpose);
	if (!SrConfluentCall(registry, purpose, method, path, body, reply))
		SrRaiseMissing(reply);
}

bool
SrConfluentProbe(const SrRegistry *registry, const char *purpose,
				 const char *path, SrReply *reply)
{
	*reply = SrConfluentSend(registry, (SrRequest){.purpose = purpose,
												   .method = "GET",
												   .path = path,
												   .judge = JudgeProbe});
	if (!IsUnknownPath(reply))
		return Conclude(registry, false, reply);

	if (!SrConfluentCall(registry, purpose, "GET", "/config", NULL, reply) ||
		SrReplyString(reply->json, "compatibilityLevel") == NULL)
		SrReplyRaiseUnexpected(reply);
	return false;
}

/* In a path, the names refused here would lead to global resources. */
bool
SrConfluentIsSubject(const char *name)
{
	return name[0] != '\0' && strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

const char *
SrConfluentSegment(const char *subject)
{
	if (!SrConfluentIsSubject(subject))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid subject name \"%s\"", subject));
	return SrUrlEscape(subject);
}
