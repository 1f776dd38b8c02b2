/*
 * client.c
 *		What every request to AWS needs: an endpoint, keys and a signature.
 */
#include "postgres.h"

#include <time.h>

#include "common/string.h"
#include "utils/formatting.h"

#include "net/aws/client.h"

#define ASSUMED_LIFETIME 300 /* s, if the service does not say */

void
SrAwsRequireSuccess(const SrReply *reply, const char *code)
{
	if (!SrReplyIsSuccess(reply))
		ereport(ERROR, errcode(SR_ERRCODE_CREDENTIALS),
				errmsg("could not %s: %s refused with HTTP status %d",
					   reply->purpose, reply->url, reply->status),
				code != NULL && pg_is_ascii(code)
					? errdetail("The error is \"%.100s\".", code)
					: 0);
}

SrAwsKeys
SrAwsKeysIssued(const SrReply *reply, SrAwsKeys keys, const char *expiration)
{
	struct tm utc = {0};

	if (keys.id == NULL || keys.secret == NULL || keys.token == NULL)
		SrReplyRaiseUnexpected(reply);
	keys.expires = true;
	keys.lifetime = ASSUMED_LIFETIME;
	if (expiration != NULL &&
		strptime(expiration, "%Y-%m-%dT%H:%M:%S", &utc) != NULL)
		keys.lifetime = timegm(&utc) - time(NULL);
	return keys;
}

const char *
SrEnvironment(const char *name)
{
	const char *value = getenv(name);

	return value != NULL && value[0] != '\0' ? value : NULL;
}

static const char *
ChooseEndpoint(const char *option, const char *variable, const char *fallback)
{
	const char *url = option[0] != '\0' ? option : variable;

	return SrUrlWithoutFinalSlash(url != NULL ? url : fallback);
}

static const char *
Domain(const SrAwsOptions *aws)
{
	static const struct
	{
		const char *region_prefix;
		const char *domain;
	} partitions[] = {
		{"cn-", ".amazonaws.com.cn"},	 {"eusc-", ".amazonaws.eu"},
		{"us-iso-", ".c2s.ic.gov"},		 {"us-isob-", ".sc2s.sgov.gov"},
		{"us-isof-", ".csp.hci.ic.gov"}, {"eu-isoe-", ".cloud.adc-e.uk"},
	};

	for (size_t i = 0; i < lengthof(partitions); i++)
	{
		const char *prefix = partitions[i].region_prefix;

		if (strncmp(aws->region, prefix, strlen(prefix)) == 0)
			return partitions[i].domain;
	}
	return ".amazonaws.com";
}

const char *
SrAwsEndpoint(const SrAwsOptions *aws, const char *service, const char *option)
{
	const char *url = SrEnvironment(
		psprintf("AWS_ENDPOINT_URL_%s", asc_toupper(service, strlen(service))));

	return ChooseEndpoint(
		option, url != NULL ? url : SrEnvironment("AWS_ENDPOINT_URL"),
		psprintf("https://%s.%s%s", service, aws->region, Domain(aws)));
}

const char *
SrContainerEndpoint(const SrAwsOptions *aws)
{
	return ChooseEndpoint(aws->container_endpoint, NULL,
						  "http://169.254.170.2");
}

const char *
SrMetadataEndpoint(const SrAwsOptions *aws)
{
	return ChooseEndpoint(aws->metadata_endpoint,
						  SrEnvironment("AWS_EC2_METADATA_SERVICE_ENDPOINT"),
						  "http://169.254.169.254");
}

SrRequest
SrAwsRequest(const SrAwsOptions *aws, const char *endpoint)
{
	SrRequest request = {.http = aws->http,
						 .base_urls = SrOnlyBaseUrl(endpoint),
						 .method = "POST",
						 .path = "/",
						 .ca_file = aws->http->ca_file};

	/*
	 * A private authority, perhaps meant for Confluent, cannot vouch for AWS.
	 */
	if (request.ca_file[0] == '\0' || pg_str_endswith(endpoint, Domain(aws)))
		request.ca_file = SrEnvironment("AWS_CA_BUNDLE");
	return request;
}
