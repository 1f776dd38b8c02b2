/*
 * url.c
 *		Base URLs, and text that goes into a URL or a form.
 */
#include "postgres.h"

#include <curl/curl.h>

#include "base/text.h"
#include "net/url.h"

static char *
AdoptCurlString(char *text)
{
	char *copy;

	if (text == NULL)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	copy = pstrdup(text);
	curl_free(text);
	return copy;
}

char *
SrUrlEscape(const char *text)
{
	return AdoptCurlString(curl_easy_escape(NULL, text, 0));
}

char *
SrUrlWithoutFinalSlash(const char *url)
{
	size_t length = strlen(url);

	while (length > 0 && url[length - 1] == '/')
		length--;
	return pnstrdup(url, length);
}

static bool
IsBaseUrl(const char *url)
{
	CURLU *parsed = curl_url();
	CURLUcode code = curl_url_set(parsed, CURLUPART_URL, url, 0);

	curl_url_cleanup(parsed);
	return code == CURLUE_OK && strpbrk(url, "?# ") == NULL;
}

/*
 * All before the last "@" counts as credentials.  Generated secrets often hold
 * a slash, and a stricter reading would take the rest for a path and show it.
 */
static SrBaseUrl *
ParseBaseUrl(char *url)
{
	SrBaseUrl *base = palloc0(sizeof(SrBaseUrl));
	bool secure = pg_strncasecmp(url, "https://", 8) == 0;
	char *host;
	char *at;

	if (!secure && pg_strncasecmp(url, "http://", 7) != 0)
		return NULL;
	host = url + (secure ? 8 : 7);
	at = strrchr(host, '@');
	if (at != NULL)
	{
		char *colon = memchr(host, ':', at - host);

		*at = '\0';
		if (colon != NULL)
			*colon = '\0';
		base->user = AdoptCurlString(curl_easy_unescape(NULL, host, 0, NULL));
		base->password = AdoptCurlString(
			curl_easy_unescape(NULL, colon ? colon + 1 : "", 0, NULL));
		host = at + 1;
	}
	base->url = SrUrlWithoutFinalSlash(
		psprintf("%s://%s", secure ? "https" : "http", host));
	return host[0] != '\0' && host[0] != '/' && IsBaseUrl(base->url) ? base
																	 : NULL;
}

bool
SrBaseUrlsParse(const char *urls, List **base_urls)
{
	*base_urls = NIL;
	while (*urls != '\0')
	{
		size_t length = strcspn(urls, ",");
		SrBaseUrl *base = ParseBaseUrl(SrTrim(urls, length));

		if (base == NULL)
			return false;
		*base_urls = lappend(*base_urls, base);
		urls += length + (urls[length] == ',');
	}
	return true;
}

bool
SrBaseUrlsCheck(const char *urls, List **base_urls)
{
	if (SrBaseUrlsParse(urls, base_urls))
		return true;
	GUC_check_errmsg("invalid URL in a setting of schema_registry");
	GUC_check_errdetail(
		"A URL must start with \"http://\" or \"https://\", and have no query.");
	return false;
}

bool
SrEndpointCheck(char **value, void **extra, GucSource source)
{
	List *base_urls;

	if (!SrBaseUrlsCheck(*value, &base_urls))
		return false;
	if (base_urls == NIL || (list_length(base_urls) == 1 &&
							 ((SrBaseUrl *) linitial(base_urls))->user == NULL))
		return true;
	GUC_check_errmsg("an endpoint must be one URL, without credentials");
	return false;
}

bool
SrEndpointWithQueryCheck(char **value, void **extra, GucSource source)
{
	size_t length = strcspn(*value, "?");
	char *base = pnstrdup(*value, length);

	/* A question mark before an "@" may be part of a password. */
	if (length == 0 || strpbrk(*value + length, "@# \t\r\n") != NULL)
		return SrEndpointCheck(value, extra, source);
	return SrEndpointCheck(&base, extra, source);
}

List *
SrOnlyBaseUrl(const char *url)
{
	SrBaseUrl *base = palloc0(sizeof(SrBaseUrl));

	base->url = url;
	return list_make1(base);
}
