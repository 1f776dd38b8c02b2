/*
 * api.c
 *		Calls to Confluent's REST API.
 */
#include "postgres.h"

#include "base/error.h"
#include "registry/confluent/api.h"
#include "registry/confluent/oauth.h"
#include "registry/confluent/settings.h"

#define MEDIA_TYPE "application/vnd.schemaregistry.v1+json"

#define ERROR_FORBIDDEN_BY_MODE 42205

static int preferred_server;

static int
ErrorCode(const SrReply *reply)
{
	return SrReplyNumber(json_object_get(reply->json, "error_code"));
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
	else
		genuine = SrReplyIsDenial(reply) || ErrorCode(reply) != 0;
	return genuine ? SR_VERDICT_ANSWER : SR_VERDICT_FOREIGN;
}

static bool
IsUnknownPath(const SrReply *reply)
{
	return reply->status == 404 && reply->json != NULL && !IsNotFound(reply);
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

static SrReply
SendWithCredentials(SrRequest request)
{
	request.headers = list_concat(
		list_make3(
			"Accept: " MEDIA_TYPE ", application/json",
			"Content-Type: " MEDIA_TYPE,
			/* Without this, Confluent Cloud leaves out rules and GUIDs. */
			"Confluent-Accept-Unknown-Properties: true"),
		SrConfluentHeaders());

	switch ((SrAuth) sr_confluent.auth)
	{
		case SR_AUTH_NONE:
			break;
		case SR_AUTH_BASIC:
			/* Without a user name, the credentials in the URL apply. */
			if (sr_confluent.username[0] != '\0')
			{
				request.user = sr_confluent.username;
				request.password = SrSecretRequire(&sr_confluent.password);
			}
			break;
		case SR_AUTH_BEARER:
			AddBearer(&request, SrSecretRequire(&sr_confluent.token));
			break;
		case SR_AUTH_OAUTH:
			AddBearer(&request, SrOAuthToken());
			break;
	}
	return SrRequestSend(&request);
}

static SrReply
Send(SrRequest request)
{
	SrReply reply;

	SrRequireFetch(request.purpose);
	request.service = "a schema registry";
	request.servers = SrConfluentServers();
	request.preferred = &preferred_server;
	request.ca_file = sr_http.ca_file;
	request.client_certificate = true;

	reply = SendWithCredentials(request);
	if (reply.status == 401 && sr_confluent.auth == SR_AUTH_OAUTH)
	{
		SrOAuthForget();
		reply = SendWithCredentials(request);
	}
	return reply;
}

/* The reply is not quoted, since it may repeat the credentials. */
static void __attribute__((noreturn))
RaiseDenial(const char *purpose, const SrReply *reply)
{
	ereport(
		ERROR, errcode(SR_ERRCODE_CREDENTIALS),
		errmsg("could not %s: %s refused the credentials with HTTP status %d",
			   purpose, reply->url, reply->status),
		sr_confluent.auth == SR_AUTH_NONE
			? errhint(
				  "schema_registry.auth is \"none\". Set it to \"basic\", \"bearer\" or \"oauth\".")
			: 0);
}

static bool
Conclude(const char *purpose, bool has_body, const SrReply *reply)
{
	int sqlstate;

	if (SrReplyIsSuccess(reply) || IsNotFound(reply))
		return SrReplyIsSuccess(reply);
	if (SrReplyIsDenial(reply))
		RaiseDenial(purpose, reply);

	/* Only a body can be at fault.  Class 22 for a GET would mean a bad row. */
	if (!has_body)
		SrReplyRaiseUnexpected(purpose, reply);
	if (reply->status == 409)
		sqlstate = ERRCODE_CHECK_VIOLATION;
	else if (ErrorCode(reply) == ERROR_FORBIDDEN_BY_MODE)
		sqlstate = ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE;
	else if (reply->status == 422)
		sqlstate = ERRCODE_INVALID_PARAMETER_VALUE;
	else
		SrReplyRaiseUnexpected(purpose, reply);
	ereport(ERROR, errcode(sqlstate),
			errmsg("could not %s: %s", purpose, SrReplyMessage(reply)),
			errdetail("%s replied with error code %d.", reply->url,
					  ErrorCode(reply)));
}

bool
SrConfluentCall(const char *purpose, const char *method, const char *path,
				const char *body, SrReply *reply)
{
	*reply = Send((SrRequest){.purpose = purpose,
							  .method = method,
							  .path = path,
							  .body = body,
							  .judge = JudgeReply});
	return Conclude(purpose, body != NULL, reply);
}

bool
SrConfluentProbe(const char *purpose, const char *path, SrReply *reply)
{
	*reply = Send((SrRequest){.purpose = purpose,
							  .method = "GET",
							  .path = path,
							  .judge = JudgeProbe});
	if (!IsUnknownPath(reply))
		return Conclude(purpose, false, reply);

	if (!SrConfluentCall(purpose, "GET", "/config", NULL, reply) ||
		SrReplyString(reply->json, "compatibilityLevel") == NULL)
		SrReplyRaiseUnexpected(purpose, reply);
	return false;
}

const char *
SrConfluentSegment(const char *subject)
{
	/* With these, the path would lead to the registry's global resources. */
	if (subject[0] == '\0' || strcmp(subject, ".") == 0 ||
		strcmp(subject, "..") == 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid subject name \"%s\"", subject));
	return SrUrlEscape(subject);
}
