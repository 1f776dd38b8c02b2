/*
 * host_role.c
 *		Keys for the role of the container or EC2 instance that we run in.
 */
#include "postgres.h"

#include "base/text.h"
#include "net/aws/sources.h"

#define CONTAINER_PURPOSE "get AWS credentials for this container"
#define INSTANCE_PURPOSE \
	"get AWS credentials, which are in neither the environment nor the shared files, from EC2"
#define ROLES_PATH "/latest/meta-data/iam/security-credentials/"

/* All that IAM allows, and a path may hold them as they are */
#define ROLE_NAME_CHARACTERS \
	"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+=,.@_-"

static SrVerdict
JudgeReply(const SrReply *reply)
{
	return SR_VERDICT_ANSWER;
}

/* The header may be NULL. */
static SrReply
Ask(const SrAwsOptions *aws, const char *purpose, const char *url,
	const char *method, const char *path, char *header)
{
	SrRequest request = SrAwsRequest(aws, url);

	request.purpose = purpose;
	request.service = "a source of AWS credentials";
	request.method = method;
	request.path = path;
	request.headers = header != NULL ? list_make1(header) : NIL;
	request.body = strcmp(method, "PUT") == 0 ? "" : NULL;
	request.link_local = true;
	request.judge = JudgeReply;
	return SrRequestSend(&request);
}

static SrAwsKeys
ReadKeys(const SrReply *reply)
{
	SrAwsRequireSuccess(reply, NULL);
	return SrAwsKeysIssued(
		reply,
		(SrAwsKeys){.id = SrReplyString(reply->json, "AccessKeyId"),
					.secret = SrReplyString(reply->json, "SecretAccessKey"),
					.token = SrReplyString(reply->json, "Token")},
		SrReplyString(reply->json, "Expiration"));
}

bool
SrContainerKeys(const SrAwsOptions *aws, SrAwsKeys *keys)
{
	const char *path = SrEnvironment("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
	const char *url = path != NULL
						  ? SrContainerEndpoint(aws)
						  : SrEnvironment("AWS_CONTAINER_CREDENTIALS_FULL_URI");
	const char *file = SrEnvironment("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
	const char *token;
	SrReply reply;

	if (url == NULL)
		return false;
	token = file != NULL ? SrSecretFileRead(file)
						 : SrEnvironment("AWS_CONTAINER_AUTHORIZATION_TOKEN");
	reply = Ask(aws, CONTAINER_PURPOSE, url, "GET", path != NULL ? path : "",
				token != NULL ? psprintf("Authorization: %s", token) : NULL);
	*keys = ReadKeys(&reply);
	return true;
}

bool
SrInstanceKeys(const SrAwsOptions *aws, SrAwsKeys *keys)
{
	const char *disabled = SrEnvironment("AWS_EC2_METADATA_DISABLED");
	const char *url = SrMetadataEndpoint(aws);
	char *session;
	const char *role;
	SrReply reply;

	if (disabled != NULL && pg_strcasecmp(disabled, "true") == 0)
		return false;

	reply = Ask(aws, INSTANCE_PURPOSE, url, "PUT", "/latest/api/token",
				"X-aws-ec2-metadata-token-ttl-seconds: 300");
	if (!SrReplyIsSuccess(&reply))
		return false;
	session = psprintf("X-aws-ec2-metadata-token: %s",
					   SrTrim(reply.body, strlen(reply.body)));

	reply = Ask(aws, INSTANCE_PURPOSE, url, "GET", ROLES_PATH, session);
	if (reply.status == 404)
		return false;
	SrAwsRequireSuccess(&reply, NULL);

	role = SrTrim(reply.body, strcspn(reply.body, "\n"));
	if (role[strspn(role, ROLE_NAME_CHARACTERS)] != '\0')
		SrReplyRaiseUnexpected(&reply);
	reply = Ask(aws, INSTANCE_PURPOSE, url, "GET",
				psprintf(ROLES_PATH "%s", role), session);
	*keys = ReadKeys(&reply);
	return true;
}
