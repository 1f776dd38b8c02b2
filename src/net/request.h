/*
 * request.h
 *		HTTP requests, with retries and failover.
 */
#ifndef SR_NET_REQUEST_H
#define SR_NET_REQUEST_H

#include "net/json.h"
#include "net/secret.h"
#include "net/url.h"

/* The texts are empty, not NULL, when they are not given. */
typedef struct SrHttpOptions
{
	int timeout; /* ms */
	int max_retries;
	int max_reply_size; /* kB */
	char *ca_file;
	char *cert_file;
	char *key_file;
	SrSecret key_password;

	/*
	 * Names whose credentials the requests use; NULL for those of the settings.
	 * Nothing that is cached for one holder is given to another.
	 */
	const char *holder;

	/* For hints */
	const char *server;	   /* that has these options; NULL for the settings */
	const char *ca_option; /* if ca_file has another name there */
	bool fixed_reply_size; /* it has no option max_reply_size */
} SrHttpOptions;

/* Such as: schema_registry.timeout, or: the option timeout of server "x" */
extern char *SrOptionName(const SrHttpOptions *http, const char *name);

typedef struct SrReply
{
	const char *purpose; /* the request's */
	const char *url;	 /* the base URL that it came from */
	int status;
	const char *body;
	size_t length; /* of the body, which may hold NULs, and has one after it */
	json_t *json;  /* NULL unless the body is JSON */
	int retry_after;			/* seconds, or 0 */
	const char *aws_error_type; /* that header; may be empty */
} SrReply;

typedef enum SrVerdict
{
	SR_VERDICT_ANSWER,	  /* the service itself said yes or no */
	SR_VERDICT_TRANSIENT, /* it may answer if asked again */
	SR_VERDICT_FOREIGN	  /* this is not the service, but a proxy, say */
} SrVerdict;

typedef struct SrRequest
{
	const SrHttpOptions *http;
	const char *purpose; /* completes "could not ..." */
	const char *service; /* such as "a schema registry" */
	List *base_urls;	 /* SrBaseUrls that can stand in for each other */
	int *preferred;		 /* if given, remembers which of them answered */

	const char *method;
	const char *path; /* escaped, and appended to the base URL */
	List *headers;	  /* of "Name: value" */
	const char *body; /* may be NULL */

	/* Each of these may be NULL. */
	const char *user; /* overrides the credentials in the base URL */
	const char *password;
	const char *ca_file;

	bool client_certificate; /* present the one that the options name */
	bool link_local;		 /* use no proxy, and expect a quick connection */

	/* Judges replies whose status alone does not mark them as transient */
	SrVerdict (*judge)(const SrReply *reply);
} SrRequest;

/* Returns an answer.  Raises an error of class 08 if there is none. */
extern SrReply SrRequestSend(const SrRequest *request);

/* Raise 08P01 for an answer that makes no sense. */
extern void SrReplyRaiseUnexpected(const SrReply *reply)
	__attribute__((noreturn));

/* A member that must be a string; raises 08P01 if it is not. */
extern char *SrReplyRequireString(const SrReply *reply, const char *key);

/* The "message" of an error reply, cut to a sensible length; never NULL */
extern const char *SrReplyMessage(const SrReply *reply);

static inline bool
SrReplyIsSuccess(const SrReply *reply)
{
	return reply->status >= 200 && reply->status < 300;
}

static inline bool
SrReplyIsDenial(const SrReply *reply)
{
	return reply->status == 401 || reply->status == 403;
}

#endif
