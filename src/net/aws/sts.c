/*
 * sts.c
 *		Assuming a role through AWS's Security Token Service.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/text.h"
#include "net/aws/sources.h"

/*
 * The text of an XML element, or NULL.  The few that we read are unique in the
 * reply, and have neither attributes nor entities.
 */
static const char *
Element(const SrReply *reply, const char *name)
{
	const char *tag = psprintf("<%s>", name);
	const char *text = strstr(reply->body, tag);

	if (text == NULL)
		return NULL;
	text += strlen(tag);
	return SrTrim(text, strcspn(text, "<"));
}

static SrVerdict
JudgeReply(const SrReply *reply)
{
	const char *code = Element(reply, "Code");

	if (SrReplyIsSuccess(reply) || SrReplyIsDenial(reply))
		return SR_VERDICT_ANSWER;
	if (code == NULL)
		return SR_VERDICT_FOREIGN;
	return strcmp(code, "Throttling") == 0 ||
				   strcmp(code, "IDPCommunicationError") == 0
			   ? SR_VERDICT_TRANSIENT
			   : SR_VERDICT_ANSWER;
}

/* The form holds what differs between actions.  The source may be NULL. */
static SrAwsKeys
Assume(const SrAwsOptions *aws, const char *role, const char *session_name,
	   const char *form, const SrAwsKeys *source)
{
	SrRequest request =
		SrAwsRequest(aws, SrAwsEndpoint(aws, "sts", aws->sts_endpoint));
	SrReply reply;

	request.purpose = psprintf("assume AWS role \"%s\"", role);
	request.service = "AWS STS";
	request.headers =
		list_make1("Content-Type: application/x-www-form-urlencoded");
	request.body =
		psprintf("%s&Version=2011-06-15&RoleArn=%s&RoleSessionName=%s", form,
				 SrUrlEscape(role),
				 session_name ? SrUrlEscape(session_name)
							  : psprintf("schema_registry-%d", MyProcPid));
	request.judge = JudgeReply;
	if (source != NULL)
		SrAwsSign(aws, &request, source, "sts");
	reply = SrRequestSend(&request);

	/* Only the code is quoted: the message may repeat a token. */
	SrAwsRequireSuccess(&reply, Element(&reply, "Code"));
	return SrAwsKeysIssued(
		&reply,
		(SrAwsKeys){.id = Element(&reply, "AccessKeyId"),
					.secret = Element(&reply, "SecretAccessKey"),
					.token = Element(&reply, "SessionToken")},
		Element(&reply, "Expiration"));
}

SrAwsKeys
SrStsAssumeRole(const SrAwsOptions *aws, const char *role,
				const char *session_name, const char *external_id,
				const SrAwsKeys *source)
{
	return Assume(aws, role, session_name,
				  external_id != NULL
					  ? psprintf("Action=AssumeRole&ExternalId=%s",
								 SrUrlEscape(external_id))
					  : "Action=AssumeRole",
				  source);
}

SrAwsKeys
SrStsWebIdentity(const SrAwsOptions *aws, const char *role,
				 const char *session_name, const char *token_file)
{
	if (role == NULL)
		ereport(ERROR, errcode(SR_ERRCODE_CREDENTIALS),
				errmsg("no role is named for the web identity token in \"%s\"",
					   token_file),
				errhint("Set AWS_ROLE_ARN, or the profile's role_arn."));
	return Assume(
		aws, role, session_name,
		psprintf("Action=AssumeRoleWithWebIdentity&WebIdentityToken=%s",
				 SrUrlEscape(SrSecretFileRead(token_file))),
		NULL);
}
