/*
 * url.h
 *		Base URLs, and text that goes into a URL or a form.
 */
#ifndef SR_NET_URL_H
#define SR_NET_URL_H

#include "nodes/pg_list.h"
#include "utils/guc.h"

typedef struct SrBaseUrl
{
	const char *url;  /* without credentials or a final slash */
	const char *user; /* from the URL, decoded; both NULL if it has none */
	const char *password;
} SrBaseUrl;

/* The SrBaseUrls of a comma-separated list.  False if one is not HTTP(S). */
extern bool SrBaseUrlsParse(const char *urls, List **base_urls);

/* For check hooks: the same, with an error that does not quote the value */
extern bool SrBaseUrlsCheck(const char *urls, List **base_urls);

/* Check hook for a setting that is empty, or one URL without credentials */
extern bool SrEndpointCheck(char **value, void **extra, GucSource source);

/* The same, for a URL that gets no path added, and so may have a query */
extern bool SrEndpointWithQueryCheck(char **value, void **extra,
									 GucSource source);

/* A list of one SrBaseUrl, whose URL is taken as it is */
extern List *SrOnlyBaseUrl(const char *url);

extern char *SrUrlWithoutFinalSlash(const char *url);

/* Percent-encode all but the unreserved characters. */
extern char *SrUrlEscape(const char *text);

#endif
