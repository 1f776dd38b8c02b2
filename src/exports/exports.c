/*
 * exports.c
 *		What this library offers to that of schema_registry_kafka.
 */
#include "postgres.h"

#include "base/pause.h"
#include "base/text.h"
#include "exports/exports.h"
#include "net/aws/client.h"
#include "net/oauth.h"

const SrExports *
SrGetExports(void)
{
	static const SrExports exports = {
		.version = SR_VERSION,
		.extension = SrExtensionLookup,
		.parse_keyword = SrKeywordParse,
		.trim = SrTrim,
		.pause = SrPause,
		.read_secret_file = SrSecretFileRead,
		.validate_quietly = SrValidateQuietly,
		.refuse_option = SrRefuseOption,
		.check_may_give_option = SrCheckMayGiveOption,
		.check_may_use_option = SrCheckMayUseOption,
		.find_user_mapping = SrFindUserMapping,
		.check_endpoint = SrEndpointWithQueryCheck,
		.oauth_token = SrOAuthToken,
		.aws_credentials = SrAwsCredentials,
		.aws_presign = SrAwsPresign,
	};

	return &exports;
}
