/*
 * client.h
 *		What every request to AWS needs: an endpoint, keys and a signature.
 */
#ifndef SR_NET_AWS_CLIENT_H
#define SR_NET_AWS_CLIENT_H

#include "net/request.h"

/* The texts are empty, not NULL, when they are not given. */
typedef struct SrAwsOptions
{
	const SrHttpOptions *http;
	char *region;
	char *profile;
	char *sts_endpoint;
	char *container_endpoint;
	char *metadata_endpoint;
} SrAwsOptions;

typedef struct SrAwsKeys
{
	const char *id;
	const char *secret;
	const char *token; /* NULL or empty for long-term keys */
	bool expires;
	int64 lifetime; /* seconds left */
} SrAwsKeys;

/* What a presigned URL lets its holder do, and for how long */
typedef struct SrAwsAction
{
	const char *name; /* such as "kafka-cluster:Connect" */
	const char *service;
	const char *region;
	const char *host;
	time_t start;
	int lifetime; /* s */
} SrAwsAction;

/* Raises 28000 if keys were refused.  The code of the error may be NULL. */
extern void SrAwsRequireSuccess(const SrReply *reply, const char *code);

/*
 * Keys that a service has issued, with their expiration in ISO 8601.  Raises an
 * error if the reply lacked one of the parts.
 */
extern SrAwsKeys SrAwsKeysIssued(const SrReply *reply, SrAwsKeys keys,
								 const char *expiration);

/* Sign a finished request, which has no query, in the options' region. */
extern void SrAwsSign(const SrAwsOptions *aws, SrRequest *request,
					  const SrAwsKeys *keys, const char *service);

/* A URL that has its signature in its query */
extern char *SrAwsPresign(const SrAwsAction *action, const SrAwsKeys *keys);

/* A POST to this endpoint, with the options' limits and authorities */
extern SrRequest SrAwsRequest(const SrAwsOptions *aws, const char *endpoint);

/* The option, else the environment's URL, else AWS's own; no final slash */
extern const char *SrAwsEndpoint(const SrAwsOptions *aws, const char *service,
								 const char *option);
extern const char *SrContainerEndpoint(const SrAwsOptions *aws);
extern const char *SrMetadataEndpoint(const SrAwsOptions *aws);

/* A variable of the server's environment, or NULL if it is unset or empty */
extern const char *SrEnvironment(const char *name);

/*
 * Find keys where AWS's own clients look for them, or raise 28000.  Renew them
 * if AWS refused temporary ones.
 */
extern SrAwsKeys SrAwsCredentials(const SrAwsOptions *aws, bool renew);

#endif
